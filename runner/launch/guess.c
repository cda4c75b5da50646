#include "runner/launch/guess.h"

#include "faults/points.h"
#include "runner/base/files.h"

#include <string.h>

#define RUNNERS      "make gmake ninja ctest cmake meson pytest tox bats prove"
#define WRAPPERS     "env timeout time nice nohup stdbuf taskset"
#define INTERPRETERS "sh bash dash zsh ksh perl python python3"

enum { LARGEST_SCRIPT = 1 << 20, MOST_WORDS = 10000, DEEPEST_SCRIPT = 4 };

static bool starts_jobs(const char *script)
{
    /* A Python rank may say how it is launched in a string, where others use a comment. */
    return !strstr(script, "mpi4py") &&
           g_regex_match_simple(
               "^[^#\\n]*(?<![a-z])(mpirun|mpiexec|orterun|prterun|oshrun|srun|ctest|"
               "(make|ninja|meson) [^#\\n]*(check|test))(?![a-z])",
               script, G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static char *locate(const char *name, const char *directory)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path)
                                                     : g_find_program_in_path(name);
}

static bool names_suite(const char *text, const char *directory, int depth);

static bool is_such_script(const char *name, const char *directory, int depth)
{
    g_autofree char *found = locate(name, directory);
    g_autofree char *text = found ? file_read(found, LARGEST_SCRIPT, NULL) : NULL;

    /* A binary reads as its first few bytes. Below the first script, a file may be mere data. */
    return text && (depth == 0 || g_str_has_prefix(text, "#!") || g_str_has_suffix(name, ".sh")) &&
           names_suite(text, directory, depth + 1);
}

/* By itself, or through a script of the user's that it names. */
static bool names_suite(const char *text, const char *directory, int depth)
{
    g_autoptr(GRegex) comment = g_regex_new("#.*", G_REGEX_RAW, 0, NULL);
    g_autofree char *code = g_regex_replace_literal(comment, text, -1, 0, "", 0, NULL);
    g_auto(GStrv) words = g_strsplit_set(or_empty(code), " \t\n;&|()\"'`", MOST_WORDS);
    bool is_suite = starts_jobs(text) || (depth == 0 && *words && word_listed(RUNNERS, *words));

    for (char **word = words; *word && !is_suite && depth < DEEPEST_SCRIPT; word++) {
        /* As in $(dirname "$0")/run.sh, which is most often in the same folder. */
        const char *name = g_file_test(*word, G_FILE_TEST_EXISTS) ? *word : text_base_name(*word);

        is_suite = strchr(*word, '/') || g_str_has_suffix(*word, ".sh")
                       ? is_such_script(name, directory, depth + 1)
                       : false;
    }
    return is_suite;
}

bool guess_is_suite(const strings_t *argv, const char *directory)
{
    bool is_interpreted = false;

    EACH (word, *argv) {
        const char *name = text_base_name(*word);

        if (word_listed(RUNNERS, name)) {
            return true;
        }
        if (is_interpreted && g_regex_match_simple("^-[a-z]*c[a-z]*$", word[-1], 0, 0) &&
            **word != '-') {
            return names_suite(*word, directory, 0);
        }
        if (is_interpreted && g_regex_match_simple("^[-+][a-z]*[oO]$", word[-1], 0, 0)) {
            continue; /* the name of a shell's option, as in -o pipefail */
        }
        is_interpreted = is_interpreted || word_listed(INTERPRETERS, name);
        if (!word_listed(WRAPPERS " " INTERPRETERS, name) &&
            (word == argv->items ||
             !(**word == '-' || g_ascii_isdigit(**word) || strchr(*word, '=')))) {
            return is_such_script(*word, directory, 0);
        }
    }
    return false;
}

bool guess_meets_other_jobs(const strings_t *argv, const char *directory)
{
    g_autoptr(GRegex) call =
        g_regex_new("(?i:mpi_comm_(spawn|accept|connect|join))|\\.(Spawn|Accept|Connect)\\(",
                    G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    bool meets = false;

    EACH (word, *argv) {
        g_autofree char *path = locate(*word, directory);
        g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, false, NULL) : NULL;
        size_t size = file ? MIN(g_mapped_file_get_length(file), LARGEST_SCRIPT) : 0;

        /* A binary has the names that it imports near its start. */
        meets = meets || (size && g_regex_match_full(call, g_mapped_file_get_contents(file),
                                                     (gssize)size, 0, 0, NULL, NULL));
    }
    return meets;
}
