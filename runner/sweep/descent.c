#include "runner/sweep/descent.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/launch/planning.h"
#include "runner/run/session.h"
#include "runner/sweep/space.h"

#include <string.h>

#define QUICK_RUN    0.7
#define TIME_TO_RATE (8 * SECOND)

enum { RUNS_TO_RATE = 20, FEWEST_RUNS_TO_RATE = 3 };

const schedule_t *descent_current(const descent_t *descent)
{
    return &descent->steps[descent->step_count - 1];
}

bool descent_has_time(const descent_t *descent)
{
    return !interrupted_by() && clock_now() < descent->shrink->deadline;
}

json_t *descent_launch(descent_t *descent, const schedule_t *schedule, bool survey)
{
    OWNED_SCHEDULE schedule_t trial = schedule_copy(schedule);

    schedule_limit_as_trial(&trial, descent->run_seconds);
    descent->shrink->launches++;
    json_t *result = session_run(&trial, descent->shrink->scratch,
                                 &(session_options_t){.is_trial = true, .survey = survey});
    directory_remove(descent->shrink->scratch);
    return result;
}

bool descent_fails_once(descent_t *descent, const schedule_t *schedule)
{
    OWNED_JSON *result = descent_launch(descent, schedule, false);
    shrink_t *shrink = descent->shrink;

    if (!verdict_is_bad(verdict_of(result)) || interrupted_by()) {
        return false;
    }
    if (!shrink->signature) {
        shrink->signature = text_copy(get_text(result, "signature"));
    }
    if (!text_is(result, "signature", shrink->signature)) {
        return false;
    }
    descent->run_seconds = get_real(result, "seconds");
    json_decref(descent->last_failure);
    descent->last_failure = json_incref(result);
    return true;
}

bool descent_fails_every_time(descent_t *descent, const schedule_t *schedule)
{
    for (int run = 0; run < (descent->run_seconds < QUICK_RUN ? 5 : 2); run++) {
        if (!descent_has_time(descent) || !descent_fails_once(descent, schedule)) {
            return false;
        }
    }
    return true;
}

bool descent_can_take(const descent_t *descent, const schedule_t *candidate)
{
    problem_t unfit;
    OWNED plan_t *plan = schedule_plan(candidate, &unfit);
    OWNED char *text = schedule_text(candidate);
    OWNED char *present = schedule_text(descent_current(descent));
    return plan && strcmp(text, present) != 0;
}

void descent_take(descent_t *descent, const schedule_t *candidate)
{
    schedule_t copy = schedule_copy(candidate);
    *APPEND(descent->steps, descent->step_count) = copy;
}

bool descent_try(descent_t *descent, const schedule_t *candidate)
{
    bool holds =
        descent_can_take(descent, candidate) && descent_fails_every_time(descent, candidate);
    if (holds) {
        descent_take(descent, candidate);
        descent->is_reliable = true;
    }
    return holds;
}

void descent_rate(descent_t *descent, const schedule_t *schedule, bool stops_at_miss)
{
    shrink_t *shrink = descent->shrink;
    uint64_t deadline = clock_after(TIME_TO_RATE);

    for (shrink->runs = shrink->reproduced = 0;
         shrink->runs < RUNS_TO_RATE && !interrupted_by() &&
         (shrink->runs < FEWEST_RUNS_TO_RATE || clock_now() < deadline) &&
         (!stops_at_miss || shrink->reproduced == shrink->runs);
         shrink->runs++) {
        shrink->reproduced += descent_fails_once(descent, schedule);
    }
}
