#include "runner/sweep/reducer.h"

#include "protocol/board.h"
#include "runner/base/interrupts.h"
#include "runner/launch/planning.h"
#include "runner/sweep/space.h"

#include <string.h>

#define QUICK_RUN    0.7
#define TIME_TO_RATE (8 * SECOND)

enum { RUNS_TO_RATE = 20, RUNS_TO_RATE_EXACT = 5, FEWEST_RUNS_TO_RATE = 3 };

const schedule_t *reducer_current(const reducer_t *reducer)
{
    return &reducer->steps[reducer->step_count - 1];
}

bool reducer_has_time(const reducer_t *reducer)
{
    return !must_stop() && clock_now() < reducer->shrink->deadline;
}

static result_t *run(reducer_t *reducer, const schedule_t *schedule, bool may_be_round)
{
    OWNED_SCHEDULE schedule_t trial = schedule_copy(schedule);
    executor_t *executor = reducer->shrink->executor;

    schedule_limit_as_trial(&trial, reducer->run_seconds);

    /* Each rank count has a live job of its own. */
    result_t *result = executor->run(
        executor,
        &(request_t){.schedule = &trial, .loop = may_be_round ? trial.np : 0, .is_hasty = true});
    reducer->shrink->launches += !result->looped;
    return result;
}

result_t *reducer_launch(reducer_t *reducer, const schedule_t *schedule)
{
    return run(reducer, schedule, false);
}

/* A failure may leave the job damaged, and the rest act only on a launch. */
static bool fits_round(const spec_words_t *words)
{
    action_t action = fault_at(words->fault)->action;

    return spec_class(words) == CLASS_LEGAL && action != ACTION_PREEMPT && action != ACTION_CHECK &&
           action != ACTION_CONFIGURE;
}

bool reducer_enter_rounds(reducer_t *reducer)
{
    const schedule_t *current = reducer_current(reducer);
    OWNED_SCHEDULE schedule_t control = schedule_control(current);
    bool fits = reducer->shrink->may_loop;

    for (size_t i = 0; i < current->spec_count; i++) {
        fits = fits && fits_round(&current->specs[i]);
    }
    if (fits) {
        g_autoptr(result_t) first = run(reducer, &control, true);

        reducer->uses_rounds = true;
        reducer->uses_rounds =
            first->verdict == VERDICT_PASS && reducer_fails_once(reducer, current);
    }
    return reducer->uses_rounds;
}

bool reducer_fails_once(reducer_t *reducer, const schedule_t *schedule)
{
    g_autoptr(result_t) result = run(reducer, schedule, reducer->uses_rounds);
    shrink_t *shrink = reducer->shrink;

    if (!verdict_is_bad(result->verdict) || must_stop()) {
        return false;
    }
    if (!shrink->signature) {
        shrink->signature = g_strdup(result->signature);
    }
    if (strcmp(result->signature, shrink->signature) != 0) {
        return false;
    }
    reducer->run_seconds = result->looped ? reducer->run_seconds : result->seconds;
    result_free(reducer->last_failure);
    reducer->last_failure = g_steal_pointer(&result);
    return true;
}

bool reducer_fails_every_time(reducer_t *reducer, const schedule_t *schedule)
{
    int runs = reducer->is_trusting ? 1 : reducer->run_seconds < QUICK_RUN ? 5 : 2;

    for (int run = 0; run < runs; run++) {
        if (!reducer_has_time(reducer) || !reducer_fails_once(reducer, schedule)) {
            return false;
        }
    }
    /* In a later round ranks are closer in step. Its failure has ended the job. */
    return !reducer->last_failure->looped || reducer_fails_once(reducer, schedule);
}

bool reducer_can_take(const reducer_t *reducer, const schedule_t *candidate)
{
    problem_t unfit;
    g_autofree plan_t *plan = schedule_plan(candidate, &unfit);
    g_autofree char *text = schedule_text(candidate);
    g_autofree char *present = schedule_text(reducer_current(reducer));
    return plan && strcmp(text, present) != 0;
}

void reducer_take(reducer_t *reducer, const schedule_t *candidate)
{
    schedule_t copy = schedule_copy(candidate);
    *APPEND(reducer->steps, reducer->step_count) = copy;
}

void reducer_go_back(reducer_t *reducer, size_t count)
{
    while (reducer->step_count > count) {
        schedule_clear(&reducer->steps[--reducer->step_count]);
    }
    reducer->is_reliable = false;
}

bool reducer_try(reducer_t *reducer, const schedule_t *candidate)
{
    bool holds =
        reducer_can_take(reducer, candidate) && reducer_fails_every_time(reducer, candidate);
    if (holds) {
        reducer_take(reducer, candidate);
        reducer->is_reliable = true;
    }
    return holds;
}

/* None of its faults is a matter of time or of chance. */
static bool is_exact(const schedule_t *schedule)
{
    bool is = true;

    for (const spec_words_t *words = schedule->specs;
         words < schedule->specs + schedule->spec_count; words++) {
        is = is && (spec_has(words, KEY_SITE) || fault_at(words->fault)->action == ACTION_CHECK) &&
             (spec_has(words, KEY_UNTIL) || !spec_has(words, KEY_FOR)) &&
             !spec_has(words, KEY_PROB);
    }
    return is;
}

void reducer_rate(reducer_t *reducer, const schedule_t *schedule, bool stops_at_miss)
{
    shrink_t *shrink = reducer->shrink;
    uint64_t deadline = clock_after(TIME_TO_RATE);

    for (shrink->runs = shrink->reproduced = 0;
         shrink->runs < (is_exact(schedule) && shrink->reproduced == shrink->runs
                             ? RUNS_TO_RATE_EXACT
                             : RUNS_TO_RATE) &&
         !must_stop() && (shrink->runs < FEWEST_RUNS_TO_RATE || clock_now() < deadline) &&
         (!stops_at_miss || shrink->reproduced == shrink->runs);
         shrink->runs++) {
        shrink->reproduced += reducer_fails_once(reducer, schedule);
    }
}
