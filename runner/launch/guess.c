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

static bool is_such_script(const char *name, const char *directory)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);
    g_autofree char *found =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_strdup(path) : g_find_program_in_path(name);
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
