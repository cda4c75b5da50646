#include "runner/launch/line.h"

#include "protocol/plan.h"

#include <stdlib.h>
#include <string.h>

/* An option that is in none of these lists takes one value. */
#define WITH_NO_VALUE                                                                              \
    "oversubscribe nooversubscribe allow-run-as-root use-hwthread-cpus tag-output "                \
    "timestamp-output merge-stderr-to-stdout report-bindings display-map display-allocation "      \
    "nolocal pernode bynode byslot bycore bind-to-core bind-to-socket enable-recovery "            \
    "get-stack-traces report-state-on-timeout v verbose q quiet l label prepend-rank "             \
    "print-all-exitcodes genvall envall u unbuffered K kill-on-bad-exit O overcommit overlap "     \
    "exact exclusive pty"
#define WITH_TWO_VALUES "mca gmca omca prtemca pmixmca genv env"
#define WITH_A_PROGRAM                                                                             \
    "launch-agent launcher-exec bootstrap-exec prolog epilog task-prolog task-epilog"

/* How many of the words after this option are its values. */
static size_t count_values(char *const *words)
{
    const char *name = words[0] + strspn(words[0], "-");

    if (word_listed(WITH_TWO_VALUES, name)) {
        return words[1] && strchr(words[1], '=') ? 1 : 2;
    }
    if (!words[1] || *words[1] == '-' || strchr(name, '=') || word_listed(WITH_NO_VALUE, name) ||
        (*name && g_ascii_isdigit(name[1]))) {
        return 0;
    }
    /* An option that we do not know may take no value, and so stand just before the program. */
    return word_listed(WITH_A_PROGRAM, name) || !strchr(words[1], '/') ||
           !g_file_test(words[1], G_FILE_TEST_IS_REGULAR) ||
           !g_file_test(words[1], G_FILE_TEST_IS_EXECUTABLE);
}

size_t line_program(const strings_t *argv, size_t start)
{
    size_t at = start + 1;

    while (at < argv->count && *argv->items[at] == '-') {
        at += 1 + count_values(&argv->items[at]);
    }
    return MIN(at, argv->count);
}

bool *line_launcher_words(const strings_t *argv, size_t start)
{
    bool *is_launchers = g_new0(bool, argv->count + 1);
    size_t program = line_program(argv, start);

    for (size_t i = 0; i < argv->count; i++) {
        if (i >= program && strcmp(argv->items[i], ":") == 0) {
            program = line_program(argv, i);
        }
        is_launchers[i] = i < program;
    }
    return is_launchers;
}

/* The count that the option at `words` gives, or 0. */
static long ranks_given(char *const *words)
{
    if (word_listed("-n -np --n --np --ntasks", words[0])) {
        return strtol(or_empty(words[1]), NULL, 10);
    }
    if (g_str_has_prefix(words[0], "--ntasks=")) {
        return strtol(strchr(words[0], '=') + 1, NULL, 10);
    }
    return g_str_has_prefix(words[0], "-n") ? strtol(words[0] + 2, NULL, 10) : 0;
}

int line_ranks(const strings_t *argv, size_t start)
{
    g_autofree bool *is_launchers = line_launcher_words(argv, start);
    long total = 0, current = 0;

    for (size_t i = start + 1; i <= argv->count; i++) {
        if (i == argv->count || strcmp(argv->items[i], ":") == 0) {
            if (current <= 0) {
                return 0;
            }
            total += MIN(current, MAX_RANKS + 1);
            current = 0;
        } else if (!current && is_launchers[i]) {
            current = ranks_given(&argv->items[i]);
        }
    }
    return (int)MIN(total, MAX_RANKS + 1);
}
