#include "runner/launch/guess.h"

#include "faults/points.h"
#include "runner/base/files.h"

#include <string.h>

#define RUNNERS      "make gmake ninja ctest cmake meson pytest tox bats prove"
#define WRAPPERS     "env timeout time nice nohup stdbuf taskset"
#define INTERPRETERS "sh bash dash zsh ksh perl python python3"

enum { LARGEST_SCRIPT = 1 << 20 };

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

static bool is_such_script(const char *name, const char *directory)
{
    g_autofree char *found = locate(name, directory);
    g_autofree char *text = found ? file_read(found, LARGEST_SCRIPT, NULL) : NULL;

    /* A binary reads as its first few bytes. */
    return text && starts_jobs(text);
}

bool guess_is_suite(const strings_t *argv, const char *directory)
{
    bool is_interpreted = false;

    EACH (word, *argv) {
        const char *name = text_base_name(*word);

        if (word_listed(RUNNERS, name)) {
            return true;
        }
        if (is_interpreted && strcmp(word[-1], "-c") == 0) {
            return starts_jobs(*word);
        }
        is_interpreted = is_interpreted || word_listed(INTERPRETERS, name);
        if (!word_listed(WRAPPERS " " INTERPRETERS, name) &&
            (word == argv->items ||
             !(**word == '-' || g_ascii_isdigit(**word) || strchr(*word, '=')))) {
            return is_such_script(*word, directory);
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
