#include "runner/sweep/shrink.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/run/session.h"
#include "runner/sweep/reduce.h"

#include <stdlib.h>

enum { TRIES_TO_FAIL = 8 };

/* A few runs can flatter a step, so the last ones are checked at length. */
static size_t choose_step(descent_t *descent)
{
    shrink_t *shrink = descent->shrink;
    size_t last = descent->step_count - 1;

    for (size_t step = last; descent->is_reliable && step + 4 > last; step--) {
        descent_rate(descent, &descent->steps[step], true);
        if (shrink->reproduced == shrink->runs) {
            return step;
        }
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(&descent->steps[step]);
        reduce_strengthen(&stronger, 4);
        descent_rate(descent, &stronger, true);
        if (shrink->reproduced == shrink->runs) {
            descent_take(descent, &stronger);
            return descent->step_count - 1;
        }
        if (reduce_concentrate(descent)) {
            last = descent->step_count - 1;
            break;
        }
        if (step == 0 || descent->steps[step - 1].spec_count > descent->steps[last].spec_count) {
            break;
        }
    }
    descent_rate(descent, &descent->steps[last], false);
    return last;
}

bool shrink_schedule(shrink_t *shrink, schedule_t *schedule)
{
    descent_t descent = {.shrink = shrink};
    bool fails = false;

    descent_take(&descent, schedule);
    for (shrink->runs = 0; shrink->runs < TRIES_TO_FAIL && !fails && !interrupted_by() &&
                           (shrink->runs < 2 || descent_has_time(&descent));
         shrink->runs++) {
        fails = descent_fails_once(&descent, schedule);
    }
    if (fails) {
        if (shrink->manner != SHRINK_NOT) {
            reduce_all(&descent);
        }
        size_t chosen = choose_step(&descent);
        schedule_clear(schedule);
        *schedule = schedule_copy(&descent.steps[chosen]);
    }
    for (size_t i = 0; i < descent.step_count; i++) {
        schedule_clear(&descent.steps[i]);
    }
    free(descent.steps);
    json_decref(descent.last_failure);
    return fails;
}

json_t *shrink_demonstrate(const schedule_t *schedule, const char *parent, bool skips_gdb)
{
    for (int run = 0; run < TRIES_TO_FAIL / 2 && !interrupted_by(); run++) {
        problem_t problem;
        OWNED char *directory = directory_make_unique(parent, "run", &problem);
        OWNED_JSON *result = directory ? session_run(schedule, directory,
                                                     &(session_options_t){.skips_gdb = skips_gdb})
                                       : NULL;
        if (!result || (verdict_is_bad(verdict_of(result)) && !interrupted_by())) {
            return json_incref(result);
        }
        directory_remove(directory);
    }
    return NULL;
}
