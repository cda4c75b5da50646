#include "runner/sweep/localise.h"

#include "protocol/board.h"
#include "runner/parse/values.h"

#include <inttypes.h>
#include <string.h>

#define LEAST_PAUSE (8 * MILLISECOND)

enum {
    FEW_PLACES = 6,
    TRIES_PER_HALF = 3,
    FIRST_GUESSES = 6,
    LAST_GUESSES = 12,
    PAUSES_AT_PLACE = 30,
    MOST_PARTS = 1 << 20
};

static schedule_t with_pause(const reducer_t *reducer, const spec_words_t *preempt,
                             const char *place)
{
    schedule_t schedule = schedule_control(reducer_current(reducer));
    spec_words_t pause = {.fault = fault_find("pause")};
    uint64_t delay = spec_duration(preempt);

    spec_set(&pause, KEY_AT, "%s", place);
    pause.values[KEY_RANK] = preempt->values[KEY_RANK];
    spec_set(&pause, KEY_SINCE, "%s", point_info(POINT_THREAD_START)->name);
    spec_set(&pause, KEY_FOR, "%s", text_duration(MAX(2 * delay, LEAST_PAUSE)).text);
    spec_set(&pause, KEY_TIMES, "%d", PAUSES_AT_PLACE);
    schedule_add_if_room(&schedule, &pause);
    return schedule;
}

/* Where every thread passes the place, pausing all of them alike may change nothing. */
static bool fails_at(reducer_t *reducer, const spec_words_t *preempt, const char *place)
{
    for (int is_random = 0; is_random <= 1 && reducer_has_time(reducer); is_random++) {
        OWNED_SCHEDULE schedule_t candidate = with_pause(reducer, preempt, place);

        spec_set(candidate.specs, KEY_PROB, "%s", is_random ? "0.5" : "");
        if (reducer_can_take(reducer, &candidate) && reducer_fails_once(reducer, &candidate)) {
            reducer_take(reducer, &candidate);
            return true;
        }
    }
    return false;
}

static bool try_latest_places(reducer_t *reducer, const spec_words_t *preempt, size_t most,
                              strings_t *tried)
{
    OWNED_STRINGS strings_t places = {0};

    strings_add_all(&places, &reducer->last_failure->coverage.preempted);
    for (size_t i = 0; i < places.count && i < most; i++) {
        if (!strings_has(tried, places.items[i])) {
            strings_add(tried, places.items[i]);
            if (fails_at(reducer, preempt, places.items[i])) {
                return true;
            }
        }
    }
    return false;
}

/* A place that is in part I of N is in part I or I + N of 2N. */
static bool halve(reducer_t *reducer, spec_words_t *preempt)
{
    const spec_value_t *given = preempt->values[KEY_PART];
    uint64_t part = given ? given->low : 1, parts = given ? given->high : 1;

    for (uint64_t i = 0;
         i < (uint64_t)2 * TRIES_PER_HALF && parts < MOST_PARTS && reducer_has_time(reducer); i++) {
        OWNED_SCHEDULE schedule_t candidate = schedule_control(reducer_current(reducer));
        spec_words_t half = *preempt;

        spec_set(&half, KEY_PART, "%" PRIu64 "/%" PRIu64, part + i % 2 * parts, 2 * parts);
        schedule_add_if_room(&candidate, &half);
        if (reducer_fails_once(reducer, &candidate)) {
            reducer_take(reducer, &candidate);
            *preempt = half;
            return true;
        }
    }
    return false;
}

/* A line outlasts a rebuild, as an offset does not. */
static void prefer_line(reducer_t *reducer)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

    if (strchr(reducer->last_failure->paused_at, ':') &&
        !strpbrk(reducer->last_failure->paused_at, " #=")) {
        spec_set(candidate.specs, KEY_AT, "%s", reducer->last_failure->paused_at);
        reducer_try(reducer, &candidate);
    }
}

void localise_preemption(reducer_t *reducer)
{
    OWNED_STRINGS strings_t tried = {0};
    spec_words_t preempt = {0};
    bool has_preempt = false;

    for (size_t i = 0; i < reducer_current(reducer)->spec_count && !has_preempt; i++) {
        preempt = reducer_current(reducer)->specs[i];
        has_preempt = fault_at(preempt.fault)->action == ACTION_PREEMPT;
    }
    for (bool has_halved = has_preempt; has_halved;) {
        has_halved = reducer->last_failure->coverage.preempted_count > FEW_PLACES;
        if (try_latest_places(reducer, &preempt,
                              has_halved ? (tried.count ? FIRST_GUESSES / 2 : FIRST_GUESSES)
                                         : LAST_GUESSES,
                              &tried) ||
            (!(has_halved = halve(reducer, &preempt)) &&
             try_latest_places(reducer, &preempt, LAST_GUESSES, &tried))) {
            prefer_line(reducer);
            return;
        }
    }
}
