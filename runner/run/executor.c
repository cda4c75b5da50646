#include "runner/run/executor.h"

#include "runner/base/files.h"
#include "runner/diagnose/diagnose.h"
#include "runner/run/oracle.h"

static void release(executor_t *executor)
{
    session_stop(executor->session);
    executor->session = NULL;
    schedule_clear(&executor->schedule);
    if (executor->scratch) {
        directory_remove(executor->scratch);
    }
}

static bool launch(executor_t *executor, const request_t *request, problem_t *problem)
{
    session_options_t *options = &executor->session_options;

    *options = executor->options;
    options->survey = options->is_trial = !request->directory;
    options->looping = request->loop && !oracles_apply(request->schedule);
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
    schedule_clear(&executor->schedule);
    executor->schedule = schedule_copy(request->schedule);

    bool has_started = loops ? session_continue(executor->session, &executor->schedule, &problem)
                             : launch(executor, request, &problem);
    result_t *result = has_started ? session_finish(executor->session)
                                   : result_untested(request->schedule, problem.text);

    result->looped = loops;
    result->could_not_start = !has_started;
    text_replace(&result->dir, or_empty(request->directory));
    if (!has_started || !(session_can_continue(executor->session) ||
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
