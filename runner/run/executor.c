#include "runner/run/executor.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/diagnose/diagnose.h"
#include "runner/run/oracle.h"
#include "runner/run/suite.h"

static void release(executor_t *executor)
{
    session_stop(executor->session);
    executor->session = NULL;
    schedule_clear(&executor->schedule);
    if (executor->scratch) {
        directory_remove(executor->scratch);
    }
}

/* The last ones run with a clock that jumps, since times may be equal by chance. */
enum { PLAIN_CONTROLS = 3, SKEWED_CONTROLS = 1 };

static baseline_t *learn(const executor_t *executor, schedule_t *control, const char *scratch,
                         problem_t *problem)
{
    g_autoptr(baseline_t) baseline = baseline_create(control->tolerance, &control->masks, problem);
    session_options_t options = {.cores = executor->options.cores,
                                 .shares_host = executor->options.shares_host,
                                 .is_trial = true,
                                 .baseline = baseline};

    for (int run = 0; baseline && run < PLAIN_CONTROLS + SKEWED_CONTROLS; run++) {
        session_t *session = session_start(control, scratch, &options, problem);
        g_autoptr(result_t) result = session ? session_finish(session) : NULL;

        session_stop(session);
        directory_remove(scratch);
        if (!result || (run < PLAIN_CONTROLS && result->verdict != VERDICT_PASS)) {
            fail(problem, "--compare needs runs that pass with no fault, and one gave %s",
                 result ? result->explanation : problem->text);
            return NULL;
        }
        if (run + 1 == PLAIN_CONTROLS) {
            settings_put(&control->environment, ENV_SKEW "=1", true);
            control->timeout = 3 * SECOND + (uint64_t)(3 * result->seconds * SECOND);
        }
    }
    return baseline &&
                   (baseline_settle(baseline) || fail(problem,
                                                      "nothing in %s is the same in every run with "
                                                      "no fault, so --compare has nothing to go by",
                                                      control->compare))
               ? g_steal_pointer(&baseline)
               : NULL;
}

static baseline_t *baseline_for(executor_t *executor, const request_t *request, problem_t *problem)
{
    OWNED_SCHEDULE schedule_t control = schedule_control(request->schedule);
    g_autofree char *scratch = g_build_filename(
        request->directory ? request->directory : executor->scratch, "control", NULL);

    control.seed = 1;
    control.timeout = control.hang_timeout = 0;

    g_autofree char *key = schedule_text(&control);
    if (!executor->baselines) {
        executor->baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                    (GDestroyNotify)baseline_destroy);
    }

    baseline_t *baseline = g_hash_table_lookup(executor->baselines, key);
    control.timeout = request->schedule->timeout;
    if (!baseline && (baseline = learn(executor, &control, scratch, problem))) {
        g_hash_table_insert(executor->baselines, g_steal_pointer(&key), baseline);
    }
    return baseline;
}

static bool launch(executor_t *executor, const request_t *request, problem_t *problem)
{
    session_options_t *options = &executor->session_options;

    *options = executor->options;
    if (request->schedule->compare &&
        !(options->baseline = baseline_for(executor, request, problem))) {
        return false;
    }
    options->survey = options->is_trial = !request->directory;
    options->looping = request->loop && !oracles_apply(request->schedule);
    options->is_hasty = request->is_hasty;
    executor->loop = request->loop;
    executor->session = session_start(&executor->schedule,
                                      request->directory ? request->directory : executor->scratch,
                                      options, problem);
    return executor->session != NULL;
}

static result_t *run(executor_t *executor, const request_t *request)
{
    bool loops = executor->session && request->loop && request->loop == executor->loop;
    problem_t problem;

    if (!loops) {
        release(executor);
    }
    if (request->schedule->suite == true) {
        return suite_run(executor, request->schedule,
                         request->directory ? request->directory : executor->scratch);
    }
    executor->session_options.is_hasty = loops;
    schedule_clear(&executor->schedule);
    executor->schedule = schedule_copy(request->schedule);

    bool has_started = loops ? session_continue(executor->session, &executor->schedule, &problem)
                             : launch(executor, request, &problem);
    result_t *result = has_started ? session_finish(executor->session)
                                   : result_untested(request->schedule, problem.text);

    result->looped = loops;
    result->could_not_start = !has_started;
    text_replace(&result->dir, or_empty(request->directory));
    if (!has_started ||
        !((session_can_continue(executor->session) && !result->residue.left_message) ||
          (request->keeps_failed_job && result->processes.count))) {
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
    g_clear_pointer(&executor->baselines, g_hash_table_unref);
}
