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

enum { OUTPUT_LINES = 8, SHOWN_JOBS = 3 };

typedef struct {
    executor_t *executor;
    const schedule_t *schedule;
    const char *directory;
    char *jobs_dir, *log;
    guard_t guard;
    LIST_OF(result_t *) jobs;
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
           write_in(suite->directory, SUITE_FILE, text, problem) &&
           write_in(host_dir, SUITE_ENVIRONMENT, variables, problem) &&
           (!suite->executor->options.skips_gdb ||
            write_in(host_dir, SUITE_SKIPS_GDB, "", problem));
}

static void follow(const suite_t *suite, size_t *shown)
{
    FILE *out = suite->executor->options.follow;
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
    command_t command = command_build(schedule, &(placement_t){.host_dir = host_dir});
    guard_task_t task = {.command = &command,
                         .directory = schedule->directory,
                         .run_dir = suite->directory,
                         .host_dir = host_dir,
                         .input = guard_input(suite->executor->options.is_only_launch)};

    bool is_guarded = directory_make(suite->jobs_dir, problem) && directory_make(output, problem) &&
                      guard_start(&suite->guard, &task, problem);
    bool has_started = is_guarded && leave_instructions(suite, &command, host_dir, problem);
    if (has_started) {
        guard_release(&suite->guard);
        await_end(suite);
    }
    if (is_guarded) {
        guard_finish(&suite->guard, suite->directory, host_dir);
    }
    command_clear(&command);
    return has_started;
}

static void load_jobs(suite_t *suite)
{
    OWNED_STRINGS strings_t names = directory_list(suite->jobs_dir);

    EACH (name, names) {
        g_autofree char *path = g_build_filename(suite->jobs_dir, *name, NULL);
        problem_t counted;
        result_t *job = result_load(path, &counted);

        if (job) {
            *PUSH(suite->jobs) = job; /* NOLINT(bugprone-sizeof-expression): it lists pointers */
        }
        suite->unfinished += !job;
    }
}

static bool has_passed(const suite_t *suite)
{
    return suite->guard.launcher_ended && !suite->guard.was_lost &&
           suite->guard.launcher_status == 0;
}

static bool passes_with_no_fault(const suite_t *suite, const result_t *job)
{
    g_autofree char *scratch = g_build_filename(job->dir, "control", NULL);
    OWNED_SCHEDULE schedule_t control;
    problem_t problem;

    schedule_init(&control);
    if (!schedule_load(job->schedule, &control, &problem)) {
        return true;
    }
    control.spec_count = 0;

    g_autoptr(result_t) result = suite->executor->run(
        suite->executor, &(request_t){.schedule = &control, .directory = scratch});
    return result->verdict == VERDICT_PASS;
}

/* A suite can expect a job to fail, or end it early; it cannot expect a hang, or what a fault did.
 */
static bool is_expected(const suite_t *suite, const result_t *job)
{
    bool may_be = job->verdict == VERDICT_ERROR || job->verdict == VERDICT_CRASH;

    return has_passed(suite) &&
           (job->interrupted || (may_be && (!job->fired || !passes_with_no_fault(suite, job))));
}

/* Where a failed suite has several failed jobs, the others may be expected ones. */
static int gravity(const result_t *job)
{
    return !verdict_is_bad(job->verdict)
               ? 0
               : 1 + (job->verdict != VERDICT_ERROR) + 2 * (job->verdict == VERDICT_HANG) +
                     4 * (job->fired > 0);
}

static void conclude(result_t *result, verdict_t verdict, const char *why)
{
    result->verdict = verdict;
    text_replace(&result->explanation, verdict_names[verdict]);
    text_append(&result->explanation, ": %s", why);
    text_replace(&result->signature, verdict_is_bad(verdict) ? result->explanation : "");
}

static void add_up(const suite_t *suite, result_t *result)
{
    EACH (job, suite->jobs) {
        result->np = MAX(result->np, (*job)->np);
        result->fired += (*job)->fired;
        result->class = MAX(result->class, (*job)->class);
        text_replace(&result->ucx_version, (*job)->ucx_version);
        for (size_t i = 0; i < result->faults.count && i < (*job)->faults.count; i++) {
            result->faults.items[i].reached += (*job)->faults.items[i].reached;
            result->faults.items[i].fired += (*job)->faults.items[i].fired;
        }
    }
}

/* Where no job's failure counts. */
static result_t *judge_whole(const suite_t *suite)
{
    result_t *result = result_untested(suite->schedule, "");
    g_autofree char *why = g_strdup_printf("the suite passed, with %zu job%s", suite->jobs.count,
                                           suite->jobs.count == 1 ? "" : "s");

    add_up(suite, result);
    conclude(result, VERDICT_PASS, why);
    EACH (fault, result->faults) {
        if (!fault->fired) {
            g_autofree char *idle =
                g_strdup_printf("%s never fired, in any job of the suite", fault->spec);

            conclude(result, VERDICT_NOT_FIRED, idle);
        }
    }
    EACH (job, suite->jobs) {
        if ((*job)->verdict == VERDICT_UNTESTED) {
            g_autofree char *doubt =
                g_strdup_printf("the job `%s` is %s", (*job)->job, (*job)->explanation);

            conclude(result, VERDICT_UNTESTED, doubt);
        }
    }
    if (!suite->guard.launcher_ended) {
        result->interrupted = must_stop();
        conclude(result, VERDICT_TIMEOUT,
                 must_stop() ? "the suite was interrupted"
                             : "the suite started no job for twice its --timeout");
    } else if (suite->jobs.count == 0) {
        conclude(result, VERDICT_UNTESTED,
                 "the command finished no job under mpirun or another launcher. If it is a rank "
                 "itself, give --np or --no-suite; if it runs UCX programs directly, give "
                 "--launcher none");
    } else if (!has_passed(suite)) {
        g_autofree char *status =
            g_strdup_printf("the suite exited with status %d, and none of its jobs failed",
                            process_exit_code(suite->guard.launcher_status));

        conclude(result, VERDICT_ERROR, status);
        result->bug = result->class <= CLASS_LEGAL;
    } else if (suite->unfinished) {
        conclude(result, VERDICT_UNTESTED,
                 "the suite passed, and some of its jobs were killed before they had a verdict");
    }
    oracles_judge(&(remains_t){suite->schedule, suite->directory, suite->schedule->directory, NULL},
                  result);
    return result;
}

/* So that the suite's directory reports and replays like the job's own. */
static void link_files(const suite_t *suite, const result_t *job)
{
    OWNED_STRINGS strings_t names = directory_list(job->dir);

    EACH (name, names) {
        g_autofree char *target = g_build_filename(JOBS_DIR, text_base_name(job->dir), *name, NULL);
        g_autofree char *link = g_build_filename(suite->directory, *name, NULL);

        (void)!(strcmp(*name, RESULT_FILE) != 0 && symlink(target, link));
    }
}

static void list_jobs(const suite_t *suite, const bool *expected, const result_t *chosen,
                      result_t *result)
{
    size_t shown = 0;

    for (size_t i = 0; i < suite->jobs.count; i++) {
        const result_t *job = suite->jobs.items[i];

        *PUSH(result->jobs) =
            (inner_job_t){job->verdict, g_strdup(job->job), g_strdup(job->signature),
                          g_strdup(job->dir), expected[i]};
        if (verdict_is_bad(job->verdict) && job != chosen && shown++ < SHOWN_JOBS) {
            strings_add_format(&result->notes, "%s: %s",
                               expected[i] ? "the suite expects this failure"
                                           : "another job failed",
                               job->signature);
        }
    }
}

static result_t *judge(const suite_t *suite)
{
    g_autofree bool *expected = g_new0(bool, suite->jobs.count + 1);
    const result_t *worst = NULL;

    for (size_t i = 0; i < suite->jobs.count; i++) {
        const result_t *job = suite->jobs.items[i];

        expected[i] = is_expected(suite, job);
        worst = !expected[i] && gravity(job) > (worst ? gravity(worst) : 0) ? job : worst;
    }

    result_t *result = worst ? result_copy(worst) : judge_whole(suite);
    if (worst) {
        link_files(suite, worst);
    }
    if (result->verdict != VERDICT_PASS && !*result->output) {
        g_free(result->output);
        result->output = file_tail(suite->log, OUTPUT_LINES);
    }
    list_jobs(suite, expected, worst, result);
    g_free(result->schedule);
    result->schedule = g_build_filename(suite->directory, SCHEDULE_FILE, NULL);
    (void)!(!worst && symlink(SUITE_FILE, result->schedule));
    EACH (process, result->processes) {
        g_free(process->host);
    }
    result->processes.count = 0;
    return result;
}

result_t *suite_run(executor_t *executor, const schedule_t *schedule, const char *directory)
{
    g_autofree char *jobs_dir = g_build_filename(directory, JOBS_DIR, NULL);
    g_autofree char *log = g_build_filename(directory, LAUNCHER_OUTPUT, NULL);
    suite_t suite = {executor, schedule, directory, jobs_dir, log, .unfinished = 0};
    uint64_t started = clock_now();
    problem_t problem;

    if (!run_command(&suite, &problem)) {
        return result_untested(schedule, problem.text);
    }
    load_jobs(&suite);

    result_t *result = judge(&suite);
    result->seconds = (double)(clock_now() - started) / SECOND;
    text_replace(&result->dir, directory);
    if (!schema_save(directory, RESULT_FILE, &result_schema, result, &problem)) {
        strings_add(&result->notes, problem.text);
        result->unsaved = true;
    }
    EACH (job, suite.jobs) {
        result_free(*job);
    }
    g_free(suite.jobs.items);
    return result;
}
