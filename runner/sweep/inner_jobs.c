#include "runner/sweep/inner_jobs.h"

#include "runner/base/files.h"
#include "runner/launch/resolve.h"
#include "runner/report/report.h"

#include <string.h>

static int compare_jobs(const void *a, const void *b)
{
    return strcmp(((const inner_job_t *)a)->command, ((const inner_job_t *)b)->command);
}

/* The job's line, directory and variables, with the sweep's own settings. */
static bool describe(const inner_job_t *job, const schedule_t *suite, schedule_t *schedule,
                     problem_t *problem)
{
    g_autofree char *path = g_build_filename(job->dir, SCHEDULE_FILE, NULL);
    OWNED_SCHEDULE schedule_t settings = schedule_copy(suite);

    strings_clear(&settings.argv);
    strings_clear(&settings.environment);
    text_replace(&settings.directory, NULL);
    settings.suite = UNSET;
    return schedule_load(path, schedule, problem) && schedule_merge(schedule, &settings, problem) &&
           schedule_resolve(schedule, problem);
}

static void add_jobs(sweep_t *sweep, const result_t *run, const schedule_t *suite)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (job, run->jobs) {
        OWNED_SCHEDULE schedule_t schedule;
        problem_t problem;

        schedule_init(&schedule);
        if (job->expected) {
            continue;
        }
        if (!describe(job, suite, &schedule, &problem)) {
            strings_add_format(&sweep->outcome->doubts, "`%s` was not swept: %s", job->command,
                               problem.text);
        } else if (g_hash_table_add(seen, schedule_text(&schedule))) {
            space_add_cell(sweep->space, schedule_copy(&schedule));
        }
    }
}

static result_t *run_suite(const sweep_t *sweep, const executor_t *model)
{
    g_autofree char *directory = g_build_filename(sweep->store->directory, "suite", NULL);
    OWNED_SCHEDULE schedule_t schedule = schedule_copy(&sweep->space->cells->schedule);
    executor_t executor = *model;

    directory_remove(directory);
    text_replace(&schedule.check, NULL);
    text_replace(&schedule.compare, NULL);
    executor.options.skips_gdb = true;

    result_t *run =
        executor.run(&executor, &(request_t){.schedule = &schedule, .directory = directory});
    executor_close(&executor);
    return run;
}

void inner_jobs_find(sweep_t *sweep, const executor_t *model)
{
    g_autoptr(result_t) run = run_suite(sweep, model);
    g_autofree char *report = g_strchomp(report_summary(run));
    space_t suites = {.cells = sweep->space->cells, .cell_count = sweep->space->cell_count};

    sweep->space->cells = NULL;
    sweep->space->cell_count = 0;
    sort(run->jobs.items, run->jobs.count, sizeof(inner_job_t), compare_jobs);
    for (size_t i = 0; i < suites.cell_count; i++) {
        add_jobs(sweep, run, &suites.cells[i].schedule);
    }
    space_clear(&suites);

    if (sweep->space->cell_count == 0) {
        text_append(&sweep->outcome->untested, "the suite has no job to sweep:\n%s", report);
    } else if (run->verdict != VERDICT_PASS) {
        strings_add_format(&sweep->outcome->doubts, "the suite does not pass with no fault:\n%s",
                           report);
    } else {
        strings_add_all(&sweep->outcome->notes, &run->notes);
    }
}
