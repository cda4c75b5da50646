#include "runner/sweep/shrink.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/launch/launcher.h"
#include "runner/launch/planning.h"
#include "runner/parse/values.h"
#include "runner/run/session.h"
#include "runner/sweep/space.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DELAY (2 * SECOND)
/* A shorter delay is lost whenever the other rank is not on a core. */
#define RELIABLE_DELAY (4 * MILLISECOND)
#define QUICK_RUN      0.7
#define TIME_TO_RATE   (8 * SECOND)

enum { TRIES_TO_FAIL = 8, MOST_RANKS_TRIED = 8, RUNS_TO_RATE = 20, FEWEST_RUNS_TO_RATE = 3 };

typedef struct {
    shrink_t *shrink;
    schedule_t *steps; /* each smaller than the one before; the last is current */
    size_t step_count;
    json_t *last_failure;
    double run_seconds;
    bool is_reliable;
} state_t;

static const schedule_t *current(const state_t *state)
{
    return &state->steps[state->step_count - 1];
}

static bool has_time(const state_t *state)
{
    return !interrupted_by() && clock_now() < state->shrink->deadline;
}

static json_t *launch(state_t *state, const schedule_t *schedule, bool survey)
{
    OWNED_SCHEDULE schedule_t trial = schedule_copy(schedule);

    schedule_limit_as_trial(&trial, state->run_seconds);
    state->shrink->launches++;
    json_t *result = session_run(&trial, state->shrink->scratch,
                                 &(session_options_t){.is_trial = true, .survey = survey});
    directory_remove(state->shrink->scratch);
    return result;
}

static bool fails_once(state_t *state, const schedule_t *schedule)
{
    OWNED_JSON *result = launch(state, schedule, false);
    shrink_t *shrink = state->shrink;

    if (!verdict_is_bad(verdict_of(result)) || interrupted_by()) {
        return false;
    }
    if (!shrink->signature) {
        shrink->signature = text_copy(get_text(result, "signature"));
    }
    if (!text_is(result, "signature", shrink->signature)) {
        return false;
    }
    state->run_seconds = get_real(result, "seconds");
    json_decref(state->last_failure);
    state->last_failure = json_incref(result);
    return true;
}

static bool fails_every_time(state_t *state, const schedule_t *schedule)
{
    for (int run = 0; run < (state->run_seconds < QUICK_RUN ? 5 : 2); run++) {
        if (!has_time(state) || !fails_once(state, schedule)) {
            return false;
        }
    }
    return true;
}

static bool is_new_and_valid(const state_t *state, const schedule_t *candidate)
{
    problem_t unfit;
    OWNED plan_t *plan = schedule_plan(candidate, &unfit);
    OWNED char *text = schedule_text(candidate);
    OWNED char *present = schedule_text(current(state));
    return plan && strcmp(text, present) != 0;
}

static void accept(state_t *state, const schedule_t *candidate)
{
    schedule_t copy = schedule_copy(candidate);
    *APPEND(state->steps, state->step_count) = copy;
}

static bool try_reliably(state_t *state, const schedule_t *candidate)
{
    bool holds = is_new_and_valid(state, candidate) && fails_every_time(state, candidate);
    if (holds) {
        accept(state, candidate);
        state->is_reliable = true;
    }
    return holds;
}

/* Fires at every hit, and each delay `factor` times as long, within a bound on
 * the whole. Failures keep their triggers, which choose the moment. */
static void strengthen(schedule_t *schedule, uint64_t factor)
{
    for (spec_words_t *words = schedule->specs; words < schedule->specs + schedule->spec_count;
         words++) {
        problem_t no_time;
        uint64_t delay;
        if (spec_class(words) != CLASS_LEGAL) {
            continue;
        }
        for (spec_key_t key = KEY_NTH; key <= KEY_PROB; key++) {
            spec_unset(words, key);
        }
        if (parse_duration(words->values[KEY_FOR], &delay, &no_time) && delay > 0) {
            delay = delay < RELIABLE_DELAY ? RELIABLE_DELAY : delay;
            delay = delay * factor <= 100 * MILLISECOND ? delay * factor : delay;
            spec_set(words, KEY_FOR, "%s", text_duration(delay).text);
            spec_set(words, KEY_TIMES, "%" PRIu64, MOST_DELAY / 4 / delay + 1);
        }
    }
}

/* As it is, and if that is not reliable, made stronger. */
static bool try_any_strength(state_t *state, const schedule_t *candidate, uint64_t strongest)
{
    bool holds = try_reliably(state, candidate);

    for (uint64_t factor = 1; !holds && factor <= strongest && has_time(state); factor *= 8) {
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(candidate);
        strengthen(&stronger, factor);
        holds = try_reliably(state, &stronger);
    }
    return holds;
}

static bool keep_one_fault(state_t *state, uint64_t strongest)
{
    for (size_t i = 0; current(state)->spec_count > 1 && i < current(state)->spec_count; i++) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
        candidate.specs[0] = candidate.specs[i];
        candidate.spec_count = 1;
        if (has_time(state) && try_any_strength(state, &candidate, strongest)) {
            return true;
        }
    }
    return false;
}

/* Removes runs of faults, halving their length down to one. */
static void remove_faults(state_t *state)
{
    for (size_t length = (current(state)->spec_count + 1) / 2; length > 0; length /= 2) {
        for (size_t at = 0; at < current(state)->spec_count && has_time(state);) {
            OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
            for (size_t i = 0; i < length && at < candidate.spec_count; i++) {
                schedule_remove(&candidate, at);
            }
            bool holds = state->is_reliable && try_reliably(state, &candidate);
            /* A rare failure can only be asked to show again. */
            for (int run = 0; !state->is_reliable && candidate.spec_count && !holds && run < 3;
                 run++) {
                if ((holds = fails_once(state, &candidate))) {
                    accept(state, &candidate);
                }
            }
            at += holds ? 0 : length;
        }
    }
}

static void drop_idle_faults(state_t *state)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
    const json_t *faults = get(state->last_failure, "faults");

    for (size_t i = candidate.spec_count; i-- > 0;) {
        if (get_int(json_array_get(faults, i), "fired") == 0) {
            schedule_remove(&candidate, i);
        }
    }
    if (is_new_and_valid(state, &candidate)) {
        accept(state, &candidate);
    }
}

/* With too few ranks a program may fail for reasons of its own. */
static bool passes_without_faults(state_t *state, const schedule_t *schedule)
{
    OWNED_SCHEDULE schedule_t control = schedule_copy(schedule);
    control.spec_count = 0;
    OWNED_JSON *result = launch(state, &control, false);
    return verdict_of(result) == VERDICT_PASS;
}

static void lower_rank_count(state_t *state)
{
    int original = current(state)->np;

    for (int np = 2; np < original && !schedule_has_own_launcher(current(state)) && has_time(state);
         np += np < 4 ? 1 : np) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
        problem_t unfit;
        spec_t compiled;

        candidate.np = np;
        for (size_t i = 0; i < candidate.spec_count; i++) {
            if (!spec_compile(&candidate.specs[i], np, &compiled, &unfit)) {
                spec_unset(&candidate.specs[i], KEY_RANK);
                spec_unset(&candidate.specs[i], KEY_PEER);
            }
        }
        if (candidate.spec_count && passes_without_faults(state, &candidate) &&
            try_reliably(state, &candidate)) {
            return;
        }
    }
}

static bool try_value(state_t *state, size_t index, spec_key_t key, const char *value)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
    spec_set(&candidate.specs[index], key, "%s", value);
    return has_time(state) && try_reliably(state, &candidate);
}

static void narrow_point(state_t *state, size_t index)
{
    OWNED_JSON *survey = launch(state, current(state), true);
    json_t *fired = get(get(survey, "coverage"), "fired");
    const char *name;
    json_t *unused;

    json_object_foreach (fired, name, unused) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
        spec_narrow_to(&candidate.specs[index], point_find(name));
        if (json_object_size(fired) < 2 || !has_time(state) || try_reliably(state, &candidate)) {
            return;
        }
    }
}

static void narrow(state_t *state, size_t index)
{
    if (spec_has(&current(state)->specs[index], KEY_PROB)) {
        try_value(state, index, KEY_PROB, "");
    }
    if (has_time(state)) {
        narrow_point(state, index);
    }
    for (int rank = 0; rank < current(state)->np && rank < MOST_RANKS_TRIED; rank++) {
        const spec_words_t *words = &current(state)->specs[index];
        OWNED char *value = text_format("%d", rank);
        if ((spec_has(words, KEY_RANK) && !strpbrk(words->values[KEY_RANK], ",-")) ||
            try_value(state, index, KEY_RANK, value)) {
            break;
        }
    }
    if (!spec_has(&current(state)->specs[index], KEY_NTH)) {
        try_value(state, index, KEY_TIMES, "1");
    }
}

/* A rare failure may become a sure one when all the delay goes to one point.
 * Any hold-up of a link can also be tried in its plainest form, back-pressure. */
static bool concentrate(state_t *state)
{
    if (state->shrink->keeps_faults || current(state)->spec_count == 0 ||
        spec_class(&current(state)->specs[0]) != CLASS_LEGAL) {
        return false;
    }
    OWNED_JSON *survey = launch(state, current(state), true);
    const char *name;
    json_t *unused;

    json_object_foreach (get(get(survey, "coverage"), "points"), name, unused) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(current(state));
        point_t point = point_find(name);

        if (has_time(state) && point < POINT_COUNT && (point_table[point].flags & POINT_QUEUED)) {
            candidate.spec_count = 1;
            candidate.specs[0] = (spec_words_t){.fault = fault_find("backpressure")};
            spec_narrow_to(&candidate.specs[0], point);
            spec_complete(&candidate.specs[0], false);
            strengthen(&candidate, 1);
            if (try_reliably(state, &candidate)) {
                return true;
            }
        }
    }
    return false;
}

static void rate(state_t *state, const schedule_t *schedule, bool stops_at_miss, unsigned *runs,
                 unsigned *failed)
{
    uint64_t deadline = clock_after(TIME_TO_RATE);

    for (*runs = *failed = 0; *runs < RUNS_TO_RATE && !interrupted_by() &&
                              (*runs < FEWEST_RUNS_TO_RATE || clock_now() < deadline) &&
                              (!stops_at_miss || *failed == *runs);
         ++*runs) {
        *failed += fails_once(state, schedule);
    }
}

/* A few runs can flatter a step, so the last ones are checked at length. */
static size_t choose_step(state_t *state)
{
    shrink_t *shrink = state->shrink;
    size_t last = state->step_count - 1;

    for (size_t step = last; state->is_reliable && step + 4 > last; step--) {
        rate(state, &state->steps[step], true, &shrink->runs, &shrink->reproduced);
        if (shrink->reproduced == shrink->runs) {
            return step;
        }
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(&state->steps[step]);
        strengthen(&stronger, 4);
        rate(state, &stronger, true, &shrink->runs, &shrink->reproduced);
        if (shrink->reproduced == shrink->runs) {
            accept(state, &stronger);
            return state->step_count - 1;
        }
        if (concentrate(state)) {
            last = state->step_count - 1;
            break;
        }
        if (step == 0 || state->steps[step - 1].spec_count > state->steps[last].spec_count) {
            break;
        }
    }
    rate(state, &state->steps[last], false, &shrink->runs, &shrink->reproduced);
    return last;
}

static void reduce(state_t *state)
{
    drop_idle_faults(state);
    OWNED_SCHEDULE schedule_t stronger = schedule_copy(current(state));
    strengthen(&stronger, 1);
    if (!try_reliably(state, &stronger)) {
        state->is_reliable = fails_every_time(state, current(state));
    }
    if (!keep_one_fault(state, 1) && !state->is_reliable) {
        concentrate(state);
    }
    if (current(state)->spec_count > 1 || !state->is_reliable) {
        remove_faults(state);
    }
    if (!state->is_reliable) {
        OWNED_SCHEDULE schedule_t weak = schedule_copy(current(state));
        try_any_strength(state, &weak, 512);
    }
    if (state->is_reliable) {
        lower_rank_count(state);
        for (size_t i = 0; i < current(state)->spec_count; i++) {
            narrow(state, i);
        }
    }
}

bool shrink_schedule(shrink_t *shrink, schedule_t *schedule)
{
    state_t state = {.shrink = shrink};
    bool fails = false;

    accept(&state, schedule);
    for (shrink->runs = 0; shrink->runs < TRIES_TO_FAIL && !fails && !interrupted_by() &&
                           (shrink->runs < 2 || has_time(&state));
         shrink->runs++) {
        fails = fails_once(&state, schedule);
    }
    if (fails) {
        if (!shrink->only_measures) {
            reduce(&state);
        }
        size_t chosen = choose_step(&state);
        schedule_clear(schedule);
        *schedule = schedule_copy(&state.steps[chosen]);
    }
    for (size_t i = 0; i < state.step_count; i++) {
        schedule_clear(&state.steps[i]);
    }
    free(state.steps);
    json_decref(state.last_failure);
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
