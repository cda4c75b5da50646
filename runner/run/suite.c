#include "runner/run/suite.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/diagnose/diagnose.h"
#include "runner/launch/guard.h"
#include "runner/layout/host_dir.h"
#include "runner/layout/run_dir.h"
#include "runner/run/oracle.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const session_options_t *options;
    const schedule_t *schedule;
    const char *directory;
    char *jobs_dir, *log;
    guard_t guard;
    uint64_t stamp;
    size_t unfinished;
} suite_t;

static bool write_in(const char *directory, const char *name, const char *text, problem_t *problem)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    return file_write(path, text, strlen(text), problem);
}

/* The variables that the suite starts with, so that a job's schedule holds only those that it adds.
 */
static bool leave_instructions(const suite_t *suite, const command_t *command, const char *host_dir,
                               problem_t *problem)
{
    g_autofree char *text = schedule_text(suite->schedule), *variables = NULL;
    g_autofree char *link = g_build_filename(host_dir, JOBS_DIR, NULL);

    for (char **variable = environ; *variable; variable++) {
        text_append(&variables, "\n%s", *variable);
    }
    EACH (setting, command->settings) {
        text_append(&variables, "\n%s", *setting);
    }
    text_append(&variables, "\n");
    return ((mkdir(host_dir, 0700) == 0 && symlink(suite->jobs_dir, link) == 0) ||
            fail(problem, "cannot make %s: %s", host_dir, strerror(errno))) &&
           write_in(host_dir, SUITE_FILE, text, problem) &&
           write_in(suite->directory, SCHEDULE_FILE, text, problem) &&
           write_in(host_dir, SUITE_ENVIRONMENT, variables, problem) &&
           (!suite->options->is_trial || write_in(host_dir, SUITE_IS_TRIAL, "", problem)) &&
           (!suite->options->skips_gdb || write_in(host_dir, SUITE_SKIPS_GDB, "", problem));
}

static void follow(const suite_t *suite, size_t *shown)
{
    FILE *out = suite->options->follow;
    size_t size = 0;
    g_autofree char *output = out ? file_read(suite->log, SIZE_MAX / 8, &size) : NULL;

    if (output && size > *shown) {
        text_print_safely(out, output + *shown);
        fflush(out);
        *shown = size;
    }
}

/* Each job has the time limit. The suite ends if it starts none for twice as long. */
static void await_end(suite_t *suite)
{
    uint64_t limit = suite->schedule->timeout ? suite->schedule->timeout : DEFAULT_TIMEOUT,
             last_start = clock_now();
    size_t started = 0, shown = 0;

    while (!guard_wait(&suite->guard, 200 * MILLISECOND) && !must_stop() &&
           (clock_now() - last_start) / 2 < limit) {
        OWNED_STRINGS strings_t names = directory_list(suite->jobs_dir);

        last_start = names.count > started ? clock_now() : last_start;
        started = names.count;
        follow(suite, &shown);
    }
    follow(suite, &shown);
}

static bool run_command(suite_t *suite, problem_t *problem)
{
    const schedule_t *schedule = suite->schedule;
    g_autofree char *host_dir = host_dir_name(NULL), *output = g_path_get_dirname(suite->log);
    const workspace_t *workspace = suite->options->workspace;
    command_t command = command_build(
        schedule, &(placement_t){.run_dir = suite->directory,
                                 .host_dir = host_dir,
                                 .journal = workspace ? workspace_journal(workspace) : NULL});
    guard_task_t task = {.command = &command,
                         .directory = schedule->directory,
                         .run_dir = suite->directory,
                         .host_dir = host_dir,
                         .log = LAUNCHER_OUTPUT,
                         .lifeline = workspace ? workspace_lifeline(workspace) : -1,
                         .input = guard_input(suite->options->is_only_launch)};

    bool is_guarded = directory_make(suite->jobs_dir, problem) && directory_make(output, problem) &&
                      guard_start(&suite->guard, &task, problem);
    bool has_started = is_guarded && leave_instructions(suite, &command, host_dir, problem);
    if (has_started) {
        suite->stamp = oracles_prepare(schedule, suite->directory);
        guard_release(&suite->guard);
        await_end(suite);
    }
    if (is_guarded) {
        guard_finish(&suite->guard, suite->directory, host_dir);
    }
    command_clear(&command);
    return has_started;
}

static void load_jobs(suite_t *suite, suite_run_t *run)
{
    OWNED_STRINGS strings_t names = directory_list(suite->jobs_dir);

    EACH (name, names) {
        g_autofree char *folder = g_build_filename(suite->jobs_dir, *name, NULL);
        g_autofree char *path = g_build_filename(folder, JOB_RESULT, NULL);
        g_autofree char *text = file_read(path, SIZE_MAX / 8, NULL);
        g_autoptr(result_t) job = g_new0(result_t, 1);
        problem_t counted;

        unlink(path);
        if (text && schema_read(text, STYLE_INTERNAL, &result_schema, job, &counted)) {
            text_replace(&job->dir, folder);
            *PUSH(run->jobs) = g_steal_pointer(&job);
        } else {
            suite->unfinished++;
        }
    }
}

static void add_job(const result_t *job, result_t *whole)
{
    whole->np = MAX(whole->np, job->np);
    whole->fired += job->fired;
    whole->class = MAX(whole->class, job->class);
    text_replace(&whole->ucx_version, job->ucx_version);
    if (strcmp(whole->ucx, ucx_mode_names[UCX_SYSTEM]) != 0) {
        text_replace(&whole->ucx, job->ucx);
    }
    coverage_merge(&whole->coverage, &job->coverage);
    EACH (path, job->programs) {
        strings_add_once(&whole->programs, *path);
    }
    for (size_t i = 0; i < whole->faults.count && i < job->faults.count; i++) {
        whole->faults.items[i].reached += job->faults.items[i].reached;
        whole->faults.items[i].fired += job->faults.items[i].fired;
    }
    if (job->verdict == VERDICT_UNTESTED) {
        strings_add_format(&whole->doubts, "the job `%s` is %s", job->job, job->explanation);
    }
}

static void judge_command(const suite_t *suite, const suite_run_t *run, result_t *whole)
{
    g_autofree char *passed = g_strdup_printf("the suite passed, with %zu job%s", run->jobs.count,
                                              run->jobs.count == 1 ? "" : "s");

    result_conclude(whole, VERDICT_PASS, passed);
    EACH (fault, whole->faults) {
        if (!fault->fired) {
            g_autofree char *idle =
                g_strdup_printf("%s never fired, in any job of the suite", fault->spec);
            result_conclude(whole, VERDICT_NOT_FIRED, idle);
        }
    }
    if (!suite->guard.launcher_ended) {
        whole->interrupted = must_stop();
        result_conclude(whole, VERDICT_TIMEOUT,
                        must_stop() ? "the suite was interrupted"
                                    : "the suite started no job for twice its --timeout");
    } else if (run->jobs.count == 0) {
        result_conclude(whole, VERDICT_UNTESTED,
                        "the command finished no job under mpirun or another launcher. If it is a "
                        "rank itself, give --np or --no-suite; if it runs UCX programs directly, "
                        "give --launcher none");
    } else if (!run->has_passed) {
        g_autofree char *status =
            g_strdup_printf("the suite exited with status %d, and none of its jobs failed",
                            process_exit_code(suite->guard.launcher_status));
        result_conclude(whole, VERDICT_ERROR, status);
        whole->bug = whole->class <= CLASS_LEGAL;
    } else if (suite->unfinished) {
        strings_add(&whole->doubts, "some jobs of the suite were killed before they had a verdict");
    }
}

suite_run_t suite_run(const schedule_t *schedule, const char *directory,
                      const session_options_t *options)
{
    g_autofree char *jobs_dir = g_build_filename(directory, JOBS_DIR, NULL);
    g_autofree char *log = g_build_filename(directory, LAUNCHER_OUTPUT, NULL);
    suite_t suite = {options, schedule, directory, jobs_dir, log, .unfinished = 0};
    uint64_t started = clock_now();
    problem_t problem = {""};
    bool has_run = run_command(&suite, &problem);
    suite_run_t run = {.directory = directory, .whole = result_untested(schedule, problem.text)};

    run.whole->could_not_start = !has_run;
    if (!has_run) {
        return run;
    }
    run.whole->seconds = (double)(clock_now() - started) / SECOND;
    run.has_passed =
        suite.guard.launcher_ended && !suite.guard.was_lost && suite.guard.launcher_status == 0;
    load_jobs(&suite, &run);
    EACH (job, run.jobs) {
        add_job(*job, run.whole);
    }
    judge_command(&suite, &run, run.whole);
    oracles_judge(
        &(remains_t){schedule, directory, options->workspace, options->baseline, suite.stamp, NULL},
        run.whole);
    return run;
}

void suite_run_clear(suite_run_t *run)
{
    EACH (job, run->jobs) {
        result_free(*job);
    }
    g_free(run->jobs.items);
    result_free(run->whole);
}
