#include "runner/sweep/findings.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/report/report.h"
#include "runner/sweep/store.h"

#include "protocol/board.h"
#include "runner/sweep/rates.h"

#include <string.h>

char *finding_new_home(const char *sweep_dir)
{
    for (int number = 1;; number++) {
        g_autofree char *home = g_strdup_printf("%s/" FINDINGS_DIR "/%d", sweep_dir, number);

        if (!g_file_test(home, G_FILE_TEST_EXISTS)) {
            return g_steal_pointer(&home);
        }
    }
}

static bool save_schedule(const char *folder, const char *name, const schedule_t *schedule,
                          problem_t *problem)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return schedule_save(path, schedule, problem);
}

static bool save_test(const finding_t *finding, problem_t *problem)
{
    g_autofree char *path = g_build_filename(finding->dir, TEST_FILE, NULL);
    g_autofree char *schedule = g_build_filename(finding->dir, SCHEDULE_FILE, NULL);
    g_autofree char *text = NULL;
    finding_t shown = *finding;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    shown.schedule = schedule;
    report_bats(out, &(document_t){.sweep = &(summary_t){.findings = {&shown, 1}}});
    fclose(out);
    return file_write(path, text, size, problem);
}

/* A program that gives up mostly says why. */
static void add_last_words(const char *output, char **text)
{
    enum { SHOWN_LINES = 3 };
    g_autofree char *trimmed = g_strchomp(g_strdup(or_empty(output)));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    size_t count = g_strv_length(lines);

    for (size_t i = count - MIN(count, SHOWN_LINES); i < count; i++) {
        text_append(text, "\n  | %.200s", lines[i]);
    }
}

static bool take_run(finding_t *finding, const schedule_t *schedule, const result_t *result,
                     problem_t *problem)
{
    finding->verdict = result->verdict;
    finding->class = result->class;
    if (site_is_named(&result->disturbed) &&
        (result->identity.is_general || !site_is_named(&result->site))) {
        site_name_set(&finding->site, &result->disturbed);
    } else if (site_is_named(&result->site)) {
        site_name_set(&finding->site, &result->site);
    }
    text_replace(&finding->explanation, result->explanation);
    if (result->verdict == VERDICT_ERROR) {
        add_last_words(result->output, &finding->explanation);
    }
    text_replace(&finding->known, result->known);
    text_replace(&finding->job, result->job);

    g_autofree char *run =
        *result->dir ? g_strdup(result->dir) : directory_make_unique(finding->dir, "run", problem);
    text_replace(&finding->run, text_base_name(or_empty(run)));
    return run &&
           (*result->dir || (save_schedule(run, SCHEDULE_FILE, schedule, problem) &&
                             schema_save(run, RESULT_FILE, &result_schema, result, problem)));
}

bool finding_amend(const finding_t *finding, problem_t *problem)
{
    finding_t stored = *finding;

    stored.dir = NULL;
    return schema_save(finding->dir, FINDING_FILE, &finding_schema, &stored, problem);
}

/* A job may fail so by itself. The schedule is named as the cause only if it raises that rate. */
static void compare_with_control(executor_t *executor, finding_t *finding, const char *signature,
                                 schedule_t *schedule)
{
    OWNED_SCHEDULE schedule_t control = schedule_control(schedule);
    int32_t runs = 0, failures = 0;

    schedule_limit_as_trial(&control, 0);
    for (; runs < finding->runs && !must_stop(); runs++) {
        g_autoptr(result_t) result = executor_try(executor, &control);

        failures += strcmp(result->signature, signature) == 0;
    }
    finding->control_runs += runs;
    finding->control_failures += failures;
    if (finding->control_failures &&
        !rate_is_raised(finding->reproduced, finding->runs, finding->control_failures,
                        finding->control_runs)) {
        schedule->spec_count = 0;
        finding->runs = finding->control_runs;
        finding->reproduced = finding->control_failures;
        schema_clear(&site_name_schema, &finding->site);
        text_replace(&finding->explanation, signature);
    }
}

/* finding.json goes last: a finding is whole once it exists. */
bool finding_save(finding_t *finding, const schedule_t *schedule, const result_t *result,
                  problem_t *problem)
{
    g_autofree char *earlier_run = result && *or_empty(finding->run)
                                       ? g_build_filename(finding->dir, finding->run, NULL)
                                       : NULL;
    bool has_run = !result || take_run(finding, schedule, result, problem);

    finding->np = schedule->np;
    strings_clear(&finding->specs);
    for (size_t i = 0; i < schedule->spec_count; i++) {
        g_autofree char *text = spec_text(&schedule->specs[i]);

        strings_add(&finding->specs, text);
    }
    schema_fill(&finding_schema, finding);

    bool is_saved = has_run &&
                    (file_exists(finding->dir, "original.chaos") ||
                     save_schedule(finding->dir, "original.chaos", schedule, problem)) &&
                    save_schedule(finding->dir, SCHEDULE_FILE, schedule, problem) &&
                    save_test(finding, problem) && finding_amend(finding, problem);
    if (is_saved && earlier_run) {
        directory_remove(earlier_run);
    }
    return is_saved;
}

static void refine(executor_t *executor, const space_t *space, finding_t *finding, uint64_t time,
                   shrink_manner_t manner)
{
    g_autofree char *path = g_build_filename(finding->dir, SCHEDULE_FILE, NULL);
    g_autofree char *signature = *finding->identity.what ? identity_symptom(&finding->identity)
                                                         : g_strdup(finding->signature);
    OWNED_SCHEDULE schedule_t schedule;
    shrink_t shrink = {.executor = executor,
                       .deadline = clock_after(time),
                       .manner = manner,
                       .signature = signature};
    problem_t stays_as_it_was;

    schedule_init(&schedule);
    if (!schedule_load(path, &schedule, &stays_as_it_was)) {
        return;
    }
    shrink.may_loop = space_loops(space, &schedule);

    bool fails = shrink_schedule(&shrink, &schedule);
    g_autoptr(result_t) result =
        fails ? shrink_demonstrate(executor, &schedule, signature, finding->dir) : NULL;
    if (must_stop()) {
        return;
    }
    /* The run that made it a finding counts too, if no other shows it. */
    finding->runs = (int32_t)shrink.runs + (fails && shrink.reproduced ? 0 : finding->runs);
    finding->reproduced =
        fails && shrink.reproduced ? (int32_t)shrink.reproduced : finding->reproduced;
    finding->refined = true;
    finding->shrunk = fails && manner != SHRINK_NOT;
    if (finding->reproduced < finding->runs && schedule.spec_count &&
        finding->class == CLASS_LEGAL) {
        compare_with_control(executor, finding, signature, &schedule);
    }
    finding_save(finding, &schedule,
                 schedule.spec_count || !finding->control_failures ? result : NULL,
                 &stays_as_it_was);
}

void findings_refine(executor_t *executor, const space_t *space, findings_t *findings,
                     uint64_t time, shrink_manner_t manner)
{
    uint64_t deadline = clock_after(time);

    for (size_t i = 0; i < findings->count && !must_stop(); i++) {
        uint64_t now = clock_now();

        if (!findings->items[i].refined) {
            refine(executor, space, &findings->items[i],
                   now < deadline ? (deadline - now) / (findings->count - i) : 0, manner);
        }
    }
}
