#include "runner/run/suite_verdict.h"

#include "runner/base/files.h"
#include "runner/layout/run_dir.h"

#include <string.h>
#include <unistd.h>

enum { OUTPUT_LINES = 8, SHOWN_JOBS = 3 };

bool suite_needs_control(const suite_run_t *run)
{
    bool has_failure = verdict_is_bad(run->whole->verdict);

    EACH (job, run->jobs) {
        has_failure = has_failure || verdict_is_bad((*job)->verdict);
    }
    return has_failure && run->whole->fired && !run->whole->interrupted;
}

/* A job's line may hold a temporary name, and its ranks may race to fail, so either may match. */
static bool fails_in_control(const result_t *job, const result_t *control)
{
    bool fails = false;

    for (size_t i = 0; control && i < control->jobs.count; i++) {
        const inner_job_t *other = &control->jobs.items[i];

        fails =
            fails || (verdict_is_bad(other->verdict) &&
                      (strcmp(other->failure, job->failure) == 0 ||
                       (other->verdict == job->verdict && strcmp(other->command, job->job) == 0)));
    }
    return fails;
}

/* A suite can expect a job to fail, or end it early; it cannot expect a hang, or what a fault did.
 */
static bool is_expected(const suite_run_t *run, const result_t *job, const result_t *control)
{
    bool may_be = job->verdict == VERDICT_ERROR || job->verdict == VERDICT_CRASH;

    return (run->has_passed && (job->interrupted || (may_be && !job->fired))) ||
           (may_be && control && !verdict_is_bad(control->verdict) &&
            fails_in_control(job, control));
}

/* Where a failed suite has several failed jobs, the others may be expected ones. */
static int gravity(const result_t *job)
{
    return !verdict_is_bad(job->verdict)
               ? 0
               : 1 + (job->verdict != VERDICT_ERROR) + 2 * (job->verdict == VERDICT_HANG) +
                     4 * (job->fired > 0);
}

/* So that the suite's directory reports like the job's own. Its schedule stays the suite's. */
static void link_files(const suite_run_t *run, const result_t *job)
{
    OWNED_STRINGS strings_t names = directory_list(job->dir);

    EACH (name, names) {
        g_autofree char *target = g_build_filename(JOBS_DIR, text_base_name(job->dir), *name, NULL);
        g_autofree char *link = g_build_filename(run->directory, *name, NULL);

        (void)!(strcmp(*name, RESULT_FILE) != 0 && symlink(target, link));
    }
}

static void list_jobs(const suite_run_t *run, const result_t *control, const result_t *chosen,
                      result_t *result)
{
    size_t shown = 0;

    EACH (each, run->jobs) {
        const result_t *job = *each;
        bool expected = verdict_is_bad(job->verdict) && is_expected(run, job, control);

        *PUSH(result->jobs) = (inner_job_t){.verdict = job->verdict,
                                            .command = g_strdup(job->job),
                                            .signature = g_strdup(job->signature),
                                            .failure = g_strdup(job->failure),
                                            .dir = g_strdup(job->dir),
                                            .expected = expected,
                                            .fired = job->fired};
        if (verdict_is_bad(job->verdict) && job != chosen && shown++ < SHOWN_JOBS) {
            strings_add_format(&result->notes, "%s: %s",
                               expected ? "the suite expects this failure" : "another job failed",
                               job->signature);
        }
    }
}

/* Its exit status then says nothing about the faults. */
static void excuse_failing_suite(result_t *result, const result_t *control)
{
    strings_add_format(&result->doubts, SUITE_FAILS_ANYWAY "%s", control->signature);
    result_conclude(result, VERDICT_PASS, "nothing failed that does not fail with no fault");
    result->bug = false;
}

result_t *suite_judge(const suite_run_t *run, const result_t *control)
{
    g_autofree char *log = g_build_filename(run->directory, LAUNCHER_OUTPUT, NULL);
    bool fails_anyway = control && verdict_is_bad(control->verdict);
    const result_t *worst = NULL;

    EACH (job, run->jobs) {
        if (!is_expected(run, *job, control) &&
            !(fails_anyway && fails_in_control(*job, control)) &&
            gravity(*job) > (worst ? gravity(worst) : 0)) {
            worst = *job;
        }
    }

    result_t *result = result_copy(worst ? worst : run->whole);
    if (worst) {
        link_files(run, worst);
        result->seconds = run->whole->seconds;
        strings_add_all(&result->doubts, &run->whole->doubts);
        schema_clear(&coverage_schema, &result->coverage);
        schema_copy(&coverage_schema, &result->coverage, &run->whole->coverage);
        strings_add_all(&result->programs, &run->whole->programs);
    } else if (fails_anyway) {
        excuse_failing_suite(result, control);
    }
    if (result->verdict != VERDICT_PASS && !*result->output) {
        g_free(result->output);
        result->output = file_tail(log, OUTPUT_LINES);
    }
    if (!worst && result->verdict == VERDICT_ERROR && *result->output) {
        text_append(&result->explanation, "\nits last output:\n%s", result->output);
        *result->output = '\0';
    }
    list_jobs(run, control, worst, result);
    EACH (process, result->processes) {
        g_free(process->host);
    }
    result->processes.count = 0;
    g_free(result->schedule);
    result->schedule = g_build_filename(run->directory, SCHEDULE_FILE, NULL);
    return result;
}
