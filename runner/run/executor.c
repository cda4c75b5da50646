#include "runner/run/executor.h"

#include "runner/audit/audit.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/diagnose/diagnose.h"
#include "runner/run/oracle.h"
#include "runner/run/suite_verdict.h"

#include <string.h>
#include <sys/stat.h>

/* Times may be equal by chance, so some of the runs that --compare learns from have a clock that
 * jumps. A job may not stand that, and a plain run then takes the place of each. A slow job whose
 * first runs are all alike is spared the last. */
enum { BASELINE_RUNS = 4, SKEWED_RUNS = 2, SKEWED_SLOWDOWN = 3, SLOW_SECONDS = 1, SHOWN_PATHS = 4 };

#define LIFE_PREFIX "life-"

static result_t *run(executor_t *executor, const request_t *request);

static void end_job(executor_t *executor)
{
    session_stop(executor->session);
    executor->session = NULL;
}

static aftermath_t leave_workspace(executor_t *executor)
{
    bool was_inside = executor->is_inside;

    executor->is_inside = false;
    return was_inside ? workspace_leave(executor->workspace) : (aftermath_t){0};
}

static void release(executor_t *executor)
{
    end_job(executor);

    aftermath_t of_held_job = leave_workspace(executor);
    aftermath_clear(&of_held_job);
    schedule_clear(&executor->schedule);
    if (executor->scratch) {
        directory_remove(executor->scratch);
    }
}

static const char *directory_of(const executor_t *executor, const request_t *request)
{
    return request->directory ? request->directory : executor->scratch;
}

/* The same job with no fault, whose writes are undone. Its text is the key of what it teaches. */
static schedule_t control_of(const schedule_t *schedule)
{
    schedule_t control = schedule_control(schedule);

    control.seed = 1;
    control.isolate = true;
    control.timeout = control.hang_timeout = 0;
    control.processes = UNSET;
    strings_clear(&control.only_jobs);
    strings_clear(&control.spared_jobs);
    return control;
}

/* As a trial in a folder of its own, inside that of the run that needs it. */
static result_t *run_aside(executor_t *executor, const request_t *request,
                           const schedule_t *control, baseline_t *learner)
{
    g_autofree char *scratch = g_build_filename(directory_of(executor, request), "control", NULL);
    executor_t aside = executor_create(&executor->options, scratch);

    aside.options = (session_options_t){.cores = executor->options.cores,
                                        .shares_host = executor->options.shares_host,
                                        .baseline = learner};
    aside.workspace = g_steal_pointer(&executor->workspace);
    aside.writes_files = executor->writes_files;

    result_t *result = run(&aside, &(request_t){.schedule = control});
    release(&aside);
    executor->workspace = g_steal_pointer(&aside.workspace);
    executor->writes_files = aside.writes_files;
    executor_close(&aside);
    return result;
}

static baseline_t *learn(executor_t *executor, const request_t *request, const schedule_t *plain,
                         problem_t *problem)
{
    g_autoptr(baseline_t) baseline =
        baseline_create(plain->tolerance, plain->absolute_tolerance, &plain->masks, problem);
    double seconds = 0;

    for (int number = 0, learned = 0;
         baseline &&
         (learned < BASELINE_RUNS - (seconds > SLOW_SECONDS && !baseline_has_varied(baseline)) ||
          baseline_needs_more_runs(baseline));
         number++) {
        OWNED_SCHEDULE schedule_t control = schedule_copy(plain);
        /* The first runs have each of the clocks, and any further ones take them in turn. */
        int skew =
            number <= SKEWED_RUNS || learned >= BASELINE_RUNS ? number % (SKEWED_RUNS + 1) : 0;
        bool is_skewed = skew > 0;

        control.timeout = request->schedule->timeout;
        if (is_skewed) {
            strings_add_format(&control.environment, ENV_SKEW "=%d", skew);
            control.timeout = (uint64_t)(SKEWED_SLOWDOWN * (1 + seconds) * SECOND);
        }

        baseline_expect_skew(baseline, skew);

        g_autoptr(result_t) result = run_aside(executor, request, &control, baseline);
        if (result->verdict != VERDICT_PASS && (!is_skewed || result->stops_sweep)) {
            fail(problem, "--compare needs runs that pass with no fault, and one gave %s\n%s",
                 result->explanation, result->output);
            return NULL;
        }
        learned += result->verdict == VERDICT_PASS;
        seconds = MAX(seconds, result->seconds);
    }
    return baseline &&
                   (baseline_settle(baseline, problem) ||
                    fail_within(problem, "--compare has nothing to go by in %s", plain->compare))
               ? g_steal_pointer(&baseline)
               : NULL;
}

static baseline_t *baseline_for(executor_t *executor, const request_t *request, problem_t *problem)
{
    OWNED_SCHEDULE schedule_t control = control_of(request->schedule);
    g_autofree char *key = schedule_text(&control);

    if (!executor->baselines) {
        executor->baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                    (GDestroyNotify)baseline_destroy);
    }

    baseline_t *baseline = g_hash_table_lookup(executor->baselines, key);
    if (!baseline && (baseline = learn(executor, request, &control, problem))) {
        g_hash_table_insert(executor->baselines, g_steal_pointer(&key), baseline);
    }
    return baseline;
}

static result_t *judge_suite(executor_t *executor, const request_t *request, const suite_run_t *run)
{
    OWNED_SCHEDULE schedule_t control = control_of(request->schedule);
    g_autofree char *key = schedule_text(&control);
    bool needs_control = suite_needs_control(run);

    if (needs_control && g_strcmp0(key, executor->suite_key) != 0) {
        text_replace(&control.check, NULL);
        text_replace(&control.compare, NULL);
        control.timeout = request->schedule->timeout;
        result_free(executor->suite_control);
        executor->suite_control = run_aside(executor, request, &control, NULL);
        text_replace(&executor->suite_key, key);
    }

    result_t *result = suite_judge(run, needs_control ? executor->suite_control : NULL);
    if (request->schedule->spec_count == 0 && !result->interrupted) {
        result_free(executor->suite_control);
        executor->suite_control = result_copy(result);
        text_replace(&executor->suite_key, key);
    }
    return result;
}

static bool enter_workspace(executor_t *executor, const request_t *request, problem_t *problem)
{
    const char *directory = request->schedule->directory;

    if (!directory || request->schedule->isolate != true) {
        return true;
    }
    if (executor->workspace && strcmp(workspace_directory(executor->workspace), directory) != 0) {
        g_clear_pointer(&executor->workspace, workspace_close);
    }
    if (!executor->workspace && !(executor->workspace = workspace_open(directory, problem))) {
        return false;
    }
    executor->is_inside = workspace_enter(executor->workspace, directory_of(executor, request),
                                          executor->writes_files);
    return executor->is_inside ||
           fail(problem, "another chaos was still changing the files in %s", directory);
}

static bool prepare(executor_t *executor, const request_t *request, problem_t *problem)
{
    session_options_t *options = &executor->session_options;

    *options = executor->options;
    if (request->schedule->compare && !options->baseline &&
        !(options->baseline = baseline_for(executor, request, problem))) {
        return false;
    }
    options->survey = options->is_trial = !request->directory;
    options->looping = request->loop && !oracles_apply(request->schedule) &&
                       !audit_applies(request->schedule) && request->schedule->must_recover != true;
    options->is_hasty = request->is_hasty;
    options->skips_gdb |= request->is_hasty;
    executor->loop = request->loop;

    bool is_ready = enter_workspace(executor, request, problem);
    options->workspace = executor->is_inside ? executor->workspace : NULL;
    return is_ready;
}

static result_t *refusal(const request_t *request, const problem_t *problem)
{
    result_t *result = result_untested(request->schedule, problem->text);

    result->could_not_start = true;
    return result;
}

/* Afterwards the job is gone, unless it is held, or waits for a round and has changed no file. */
static result_t *finish_job(executor_t *executor, const request_t *request, bool has_started,
                            const problem_t *problem)
{
    result_t *result = has_started ? session_finish(executor->session) : refusal(request, problem);

    executor->is_held = has_started && request->keeps_failed_job && result->processes.count;
    if (!executor->is_held &&
        (!has_started || !session_can_continue(executor->session) || result->residue.left_message ||
         (executor->is_inside && workspace_is_changed(executor->workspace)))) {
        end_job(executor);
    }
    return result;
}

static result_t *run_job(executor_t *executor, const request_t *request, bool loops)
{
    problem_t problem;
    bool has_started =
        loops ? enter_workspace(executor, request, &problem) &&
                    session_continue(executor->session, &executor->schedule, &problem)
              : prepare(executor, request, &problem) &&
                    (executor->session =
                         session_start(&executor->schedule, directory_of(executor, request),
                                       &executor->session_options, &problem));
    result_t *result = finish_job(executor, request, has_started, &problem);

    result->looped = loops;
    return result;
}

/* Each life that has ended gets a folder, so that the next starts with no files of its own. */
static void put_life_aside(const char *directory, int32_t number)
{
    OWNED_STRINGS strings_t names = directory_list(directory);
    g_autofree char *folder = g_strdup_printf("%s/" LIFE_PREFIX "%d", directory, number);

    mkdir(folder, 0700);
    EACH (name, names) {
        g_autofree char *from = g_build_filename(directory, *name, NULL),
                        *to = g_build_filename(folder, *name, NULL);

        if (!g_str_has_prefix(*name, LIFE_PREFIX) && strcmp(*name, JOB_FILES) != 0) {
            rename(from, to);
        }
    }
}

/* A job that must recover is started again in the files that it has left. */
static result_t *run_lives(executor_t *executor, const request_t *request, bool loops)
{
    result_t *result = run_job(executor, request, loops);

    while (result->awaits_restart && !must_stop()) {
        g_autoptr(result_t) earlier = result;
        problem_t problem;

        end_job(executor);
        put_life_aside(directory_of(executor, request), earlier->restarts + 1);
        executor->session_options.earlier = earlier;
        executor->session = session_start(&executor->schedule, directory_of(executor, request),
                                          &executor->session_options, &problem);
        result = finish_job(executor, request, executor->session != NULL, &problem);
        executor->session_options.earlier = NULL;
        coverage_merge(&result->coverage, &earlier->coverage);
    }
    if (result->awaits_restart) {
        result_conclude(result, VERDICT_UNTESTED,
                        "chaos was stopped before it had started the job again");
        result->interrupted = true;
    }
    return result;
}

static char *list_paths(const strings_t *paths)
{
    char *text = NULL;

    for (size_t i = 0; i < paths->count; i++) {
        if (i < SHOWN_PATHS || i + 1 == paths->count) {
            text_append(&text, "\n  %s", paths->items[i]);
        } else if (i == SHOWN_PATHS) {
            text_append(&text, "\n  ... %zu more", paths->count - SHOWN_PATHS - 1);
        }
    }
    return text;
}

static void add_aftermath(const aftermath_t *aftermath, result_t *result)
{
    g_autofree char *lost = list_paths(&aftermath->lost), *unseen = list_paths(&aftermath->unseen);

    text_replace(&result->written, or_empty(aftermath->written));
    text_replace(&result->unseen_changes, or_empty(unseen));
    result->stops_sweep = lost || aftermath->refusal;
    if (unseen) {
        strings_add_format(&result->notes,
                           "these changed while the job ran, by no call that chaos saw, and were "
                           "left as they are:%s",
                           unseen);
    }
    if (lost) {
        strings_add_format(&result->doubts, "the job made changes that cannot be undone:%s", lost);
    }
    if (aftermath->refusal) {
        g_autofree char *why =
            g_strconcat("the job was not let change a file of which no copy could be kept: ",
                        aftermath->refusal, NULL);

        result_conclude(result, VERDICT_UNTESTED, why);
        strings_add(&result->doubts, why);
    }
}

/* NULL if another trial has changed files meanwhile. The next try then runs alone. */
static result_t *try_once(executor_t *executor, const request_t *request, bool loops)
{
    bool is_suite = request->schedule->suite == true, was_alone = executor->writes_files;
    suite_run_t suite = {0};
    problem_t problem;
    g_autoptr(result_t) result = !is_suite ? run_lives(executor, request, loops)
                                 : prepare(executor, request, &problem)
                                     ? NULL
                                     : refusal(request, &problem);

    if (!result) {
        suite = suite_run(request->schedule, directory_of(executor, request),
                          &executor->session_options);
    }

    aftermath_t aftermath = executor->is_held ? (aftermath_t){0} : leave_workspace(executor);
    bool counts = !aftermath.had_company || was_alone || must_stop();

    executor->writes_files |= aftermath.written || aftermath.had_company;
    if (counts) {
        result = result ? result : judge_suite(executor, request, &suite);
        add_aftermath(&aftermath, result);
    }
    aftermath_clear(&aftermath);
    suite_run_clear(&suite);
    return counts ? g_steal_pointer(&result) : NULL;
}

/* A sweep gathers the doubts of its trials, and goes on. */
static void finish_full_run(const request_t *request, result_t *result)
{
    problem_t problem;

    for (size_t i = 0; i < result->doubts.count; i++) {
        if (i == 0 && !verdict_is_bad(result->verdict)) {
            result_conclude(result, VERDICT_UNTESTED, result->doubts.items[i]);
        } else if (!strstr(result->explanation, result->doubts.items[i])) {
            strings_add(&result->notes, result->doubts.items[i]);
        }
    }
    text_replace(&result->dir, request->directory);
    if (!result->unsaved &&
        !schema_save(request->directory, RESULT_FILE, &result_schema, result, &problem)) {
        strings_add_once(&result->notes, problem.text);
        result->unsaved = true;
    }
}

static result_t *run(executor_t *executor, const request_t *request)
{
    bool loops = executor->session && request->loop && request->loop == executor->loop;
    result_t *result = NULL;

    for (int tries = 0; !result; tries++, loops = false) {
        if (!loops) {
            release(executor);
        }
        if (tries > 0 && request->directory) {
            directory_remove(request->directory);
            mkdir(request->directory, 0700);
        }
        executor->session_options.is_hasty = loops;
        schedule_clear(&executor->schedule);
        executor->schedule = schedule_copy(request->schedule);
        result = try_once(executor, request, loops);
    }
    text_replace(&result->dir, "");
    if (request->directory) {
        finish_full_run(request, result);
    }
    if (!executor->session) {
        release(executor);
    }
    return result;
}

executor_t executor_create(const session_options_t *options, const char *scratch)
{
    executor_t executor = {.run = run, .release = release, .options = *options, .scratch = scratch};

    schedule_init(&executor.schedule);
    return executor;
}

void executor_hold(executor_t *executor)
{
    session_hold(executor->session);
}

void executor_close(executor_t *executor)
{
    executor->release(executor);
    g_clear_pointer(&executor->workspace, workspace_close);
    g_clear_pointer(&executor->baselines, g_hash_table_unref);
    g_clear_pointer(&executor->suite_control, result_free);
    text_replace(&executor->suite_key, NULL);
}
