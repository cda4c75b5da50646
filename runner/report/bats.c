/* A bats file that needs nothing but chaos: for each failure, a test that shows
 * it again and a control. */
#include "runner/layout/install.h"
#include "runner/parse/schedule.h"
#include "runner/report/cases.h"

#include <ctype.h>
#include <string.h>

/* bats evaluates a test's name, so only harmless characters go into it. */
static void print_name(FILE *out, const char *text)
{
    for (size_t i = 0; text[i] && i < 100; i++) {
        fputc(isalnum((unsigned char)text[i]) || strchr("_-.,:=+/", text[i]) ? text[i] : ' ', out);
    }
}

static void print_replay(FILE *out, const schedule_t *schedule, const char *expected,
                         const char *after)
{
    g_autofree char *text = schedule_text(schedule);

    fprintf(out, "    replay %s <<'END_OF_SCHEDULE'%s\n%sEND_OF_SCHEDULE\n", expected, after, text);
}

/* Lets each fault that acts from the first hit of a site act at every site. One that is aimed at
 * some hits would mean nothing elsewhere. Returns whether any has changed. */
static bool widen(schedule_t *schedule)
{
    bool has_changed = false;

    for (spec_words_t *words = schedule->specs; words < schedule->specs + schedule->spec_count;
         words++) {
        if (spec_has(words, KEY_SITE) && spec_class(words) == CLASS_LEGAL &&
            !spec_has(words, KEY_NTH) && !spec_has(words, KEY_AFTER) &&
            !spec_has(words, KEY_FROM) && !spec_has(words, KEY_UNTIL)) {
            spec_unset(words, KEY_SITE);
            spec_unset(words, KEY_TIMES);
            has_changed = true;
        }
    }
    return has_changed;
}

static void print_test(FILE *out, size_t number, const char *name, const schedule_t *schedule,
                       const char *expected)
{
    OWNED_SCHEDULE schedule_t wider = schedule_copy(schedule);
    bool has_wider = widen(&wider);

    fprintf(out, "\n@test \"%zu: ", number);
    print_name(out, name);
    fputs(has_wider ? "\" {\n    local code=0\n" : "\" {\n", out);
    print_replay(out, schedule, expected, has_wider ? " || code=$?" : "");
    if (has_wider) {
        fputs("    [[ -n ${FIXED:-} && $code == 125 ]] || return \"$code\"\n"
              "    # The fix has moved or removed that call, so the faults act at every call.\n",
              out);
        print_replay(out, &wider, expected, "");
    }
    fputs("}\n", out);
}

/* A file with no such test would pass, and so be green. */
static void print_failing_test(FILE *out, size_t number, const case_t *entry)
{
    fprintf(out, "\n@test \"%zu: ", number);
    print_name(out, entry->message);
    fputs("\" {\n    false # there is no schedule to replay, so nothing can be told\n}\n", out);
}

void report_bats(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);
    g_autofree char *command = text_shell_word(install_command());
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
        if (!entry->schedule || !schedule_load(entry->schedule, &schedule, &no_schedule)) {
            if (entry->status == CASE_FAILED || entry->status == CASE_IN_DOUBT) {
                print_failing_test(out, ++number, entry);
            }
            continue;
        }

        g_autofree char *expected =
            g_strdup_printf("\"${FIXED:-%s}\"", verdict_names[entry->verdict]);
        print_test(out, ++number, entry->name, &schedule, expected);
        if (schedule.spec_count > 0 && !entry->fails_with_no_fault) {
            schedule.spec_count = 0;
            print_test(out, number, "the job passes with no fault", &schedule, "pass");
        }
    }
}
