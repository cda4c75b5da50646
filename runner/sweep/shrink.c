#include "runner/sweep/shrink.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/sweep/narrow.h"
#include "runner/sweep/reduce.h"

#include <stdlib.h>
#include <string.h>

enum { TRIES_TO_FAIL = 8 };

/* A few runs can flatter a step, so the last ones are checked at length. */
static size_t choose_step(reducer_t *reducer)
{
    shrink_t *shrink = reducer->shrink;
    size_t last = reducer->step_count - 1;

    for (size_t step = last; reducer->is_reliable && step + 4 > last; step--) {
        reducer_rate(reducer, &reducer->steps[step], true);
        if (shrink->reproduced == shrink->runs) {
            return step;
        }
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(&reducer->steps[step]);
        reduce_strengthen(&stronger, 4);
        reducer_rate(reducer, &stronger, true);
        if (shrink->reproduced == shrink->runs) {
            reducer_take(reducer, &stronger);
            return reducer->step_count - 1;
        }
        if (reduce_concentrate(reducer)) {
            last = reducer->step_count - 1;
            break;
        }
        if (step == 0 || reducer->steps[step - 1].spec_count > reducer->steps[last].spec_count) {
            break;
        }
    }
    reducer_rate(reducer, &reducer->steps[last], false);
    return last;
}

/* Most schedules fail always or never, so each step first gets one run, and only the last is
 * checked at length. If that misses, the steps are made again, with several launches each. */
static size_t reduce(reducer_t *reducer)
{
    shrink_t *shrink = reducer->shrink;

    narrow_to_job(reducer);
    reduce_to_what_acted(reducer);

    size_t start = reducer->step_count;
    reducer->is_trusting = true;
    reduce_all(reducer);
    reducer->is_trusting = reducer->uses_rounds = false;
    if (reducer->is_reliable && reducer_has_time(reducer)) {
        reducer_rate(reducer, reducer_current(reducer), true);
        if (shrink->reproduced == shrink->runs) {
            return reducer->step_count - 1;
        }
    }
    if (reducer_has_time(reducer)) {
        reducer_go_back(reducer, start);
        reduce_all(reducer);
    }
    return choose_step(reducer);
}

bool shrink_schedule(shrink_t *shrink, schedule_t *schedule)
{
    reducer_t reducer = {.shrink = shrink};

    reducer_take(&reducer, schedule);

    bool fails = shrink->manner != SHRINK_NOT && reducer_enter_rounds(&reducer);
    for (shrink->runs = 0; shrink->runs < TRIES_TO_FAIL && !fails && !must_stop() &&
                           (shrink->runs < 2 || reducer_has_time(&reducer));
         shrink->runs++) {
        fails = reducer_fails_once(&reducer, schedule);
    }
    if (fails) {
        size_t chosen = shrink->manner == SHRINK_NOT ? choose_step(&reducer) : reduce(&reducer);
        schedule_clear(schedule);
        *schedule = schedule_copy(&reducer.steps[chosen]);
    }
    reducer_go_back(&reducer, 0);
    free(reducer.steps);
    result_free(reducer.last_failure);
    return fails;
}

result_t *shrink_demonstrate(executor_t *executor, const schedule_t *schedule,
                             const char *signature, const char *parent)
{
    for (int run = 0; run < TRIES_TO_FAIL / 2 && !must_stop(); run++) {
        problem_t full_disk;
        g_autofree char *directory = directory_make_unique(parent, "run", &full_disk);

        if (!directory) {
            break;
        }

        g_autoptr(result_t) result =
            executor->run(executor, &(request_t){.schedule = schedule, .directory = directory});
        if (strcmp(result->signature, signature) == 0 && !must_stop()) {
            return g_steal_pointer(&result);
        }
        directory_remove(directory);
    }
    return NULL;
}
