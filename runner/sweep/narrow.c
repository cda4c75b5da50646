#include "runner/sweep/narrow.h"

#include "runner/run/oracle.h"

#include <string.h>

static bool try_alone(reducer_t *reducer, const char *text)
{
    const schedule_t *suite = reducer_current(reducer);
    OWNED_SCHEDULE schedule_t job;
    problem_t stays_in_suite;

    schedule_init(&job);
    if (!*text || oracles_apply(suite) ||
        !schedule_parse(text, strlen(text), "a job", &job, &stays_in_suite)) {
        return false;
    }
    job.isolate = true;
    job.timeout = suite->timeout;
    job.hang_timeout = suite->hang_timeout;

    OWNED_SCHEDULE schedule_t control = schedule_control(&job);
    g_autoptr(result_t) result = reducer_launch(reducer, &control);
    return result->verdict == VERDICT_PASS && reducer_try(reducer, &job);
}

static bool try_only(reducer_t *reducer, const char *command)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

    strings_clear(&candidate.spared_jobs);
    strings_clear(&candidate.only_jobs);
    strings_add(&candidate.only_jobs, command);
    return reducer_try(reducer, &candidate);
}

void narrow_to_job(reducer_t *reducer)
{
    if (reducer_current(reducer)->suite != true) {
        return;
    }

    g_autoptr(result_t) failure = result_copy(reducer->last_failure);
    if (*failure->job_schedule) {
        (void)(try_alone(reducer, failure->job_schedule) || try_only(reducer, failure->job));
        return;
    }
    /* Only the suite's own check has failed. It most often stops at the job that made it fail. */
    for (size_t i = failure->jobs.count; i-- > 0 && reducer_has_time(reducer);) {
        if (failure->jobs.items[i].fired && try_only(reducer, failure->jobs.items[i].command)) {
            return;
        }
    }
}
