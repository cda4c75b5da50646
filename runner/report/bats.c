/* A bats file that needs nothing but chaos: for each failure, a test that shows
 * it again and a control. */
#include "runner/diagnose/result.h"
#include "runner/layout/install.h"
#include "runner/report/report.h"

#include <ctype.h>
#include <string.h>

/* bats evaluates a test's name, so only harmless characters go into it. */
static void print_name(FILE *out, const char *text)
{
    for (size_t i = 0; text[i] && i < 100; i++) {
        fputc(isalnum((unsigned char)text[i]) || strchr("_-.,:=+/", text[i]) ? text[i] : ' ', out);
    }
}

static void print_test(FILE *out, size_t number, const char *name, const schedule_t *schedule,
                       const char *expected)
{
    OWNED char *text = schedule_text(schedule);

    fprintf(out, "\n@test \"%zu: ", number);
    print_name(out, name);
    fprintf(out, "\" {\n    replay %s <<'END_OF_SCHEDULE'\n%sEND_OF_SCHEDULE\n}\n", expected, text);
}

void report_bats(FILE *out, const json_t *document)
{
    OWNED_JSON *cases = report_cases(document);
    OWNED char *command = text_shell_word(install_command());
    size_t number = 0;

    fprintf(
        out,
        "#!/usr/bin/env bats\n"
        "# Each test passes while its failure still shows. Once the bug is fixed, set\n"
        "# FIXED=pass here or in the environment, and the test guards the fix.\n"
        "# A program starts in its schedule's @directory, or in DIRECTORY if that is set.\n\n"
        "replay() {\n"
        "    local chaos\n"
        "    chaos=${CHAOS:-$(command -v chaos || echo %s)}\n"
        "    cat >\"$BATS_TEST_TMPDIR/schedule.chaos\"\n"
        "    \"$chaos\" replay \"$BATS_TEST_TMPDIR/schedule.chaos\" --no-gdb --expect \"$1\" \\\n"
        "        ${DIRECTORY:+--directory \"$DIRECTORY\"} --out \"$BATS_TEST_TMPDIR/results\" "
        "</dev/null 3>&-\n"
        "}\n",
        command);
    EACH (entry, cases) {
        OWNED_SCHEDULE schedule_t schedule;
        problem_t no_schedule;

        schedule_init(&schedule);
        if (!schedule_load(get_text(entry, "schedule"), &schedule, &no_schedule)) {
            continue;
        }
        OWNED char *expected = text_format("\"${FIXED:-%s}\"", verdict_names[verdict_of(entry)]);
        print_test(out, ++number, get_text(entry, "name"), &schedule, expected);
        if (schedule.spec_count > 0) {
            schedule.spec_count = 0;
            print_test(out, number, "the job passes with no fault", &schedule, "pass");
        }
    }
}
