#include "runner/sweep/reduce.h"

#include "runner/diagnose/result.h"
#include "runner/launch/launcher.h"
#include "runner/parse/values.h"
#include "runner/sweep/space.h"

#include <inttypes.h>
#include <string.h>

#define MOST_DELAY (2 * SECOND)
/* A shorter delay is lost whenever the other rank is not on a core. */
#define RELIABLE_DELAY (4 * MILLISECOND)

enum { MOST_RANKS_TRIED = 8 };

void reduce_strengthen(schedule_t *schedule, uint64_t factor)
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
static bool try_any_strength(descent_t *descent, const schedule_t *candidate, uint64_t strongest)
{
    bool holds = descent_try(descent, candidate);

    for (uint64_t factor = 1; !holds && factor <= strongest && descent_has_time(descent);
         factor *= 8) {
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(candidate);
        reduce_strengthen(&stronger, factor);
        holds = descent_try(descent, &stronger);
    }
    return holds;
}

static bool keep_one_fault(descent_t *descent, uint64_t strongest)
{
    for (size_t i = 0;
         descent_current(descent)->spec_count > 1 && i < descent_current(descent)->spec_count;
         i++) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
        candidate.specs[0] = candidate.specs[i];
        candidate.spec_count = 1;
        if (descent_has_time(descent) && try_any_strength(descent, &candidate, strongest)) {
            return true;
        }
    }
    return false;
}

/* Removes runs of faults, halving their length down to one. */
static void remove_faults(descent_t *descent)
{
    for (size_t length = (descent_current(descent)->spec_count + 1) / 2; length > 0; length /= 2) {
        for (size_t at = 0;
             at < descent_current(descent)->spec_count && descent_has_time(descent);) {
            OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
            for (size_t i = 0; i < length && at < candidate.spec_count; i++) {
                schedule_remove(&candidate, at);
            }
            bool holds = descent->is_reliable && descent_try(descent, &candidate);
            /* A rare failure can only be asked to show again. */
            for (int run = 0; !descent->is_reliable && candidate.spec_count && !holds && run < 3;
                 run++) {
                if ((holds = descent_fails_once(descent, &candidate))) {
                    descent_take(descent, &candidate);
                }
            }
            at += holds ? 0 : length;
        }
    }
}

static void drop_idle_faults(descent_t *descent)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
    const json_t *faults = get(descent->last_failure, "faults");

    for (size_t i = candidate.spec_count; i-- > 0;) {
        if (get_int(json_array_get(faults, i), "fired") == 0) {
            schedule_remove(&candidate, i);
        }
    }
    if (descent_can_take(descent, &candidate)) {
        descent_take(descent, &candidate);
    }
}

/* With too few ranks a program may fail for reasons of its own. */
static bool passes_without_faults(descent_t *descent, const schedule_t *schedule)
{
    OWNED_SCHEDULE schedule_t control = schedule_copy(schedule);
    control.spec_count = 0;
    OWNED_JSON *result = descent_launch(descent, &control, false);
    return verdict_of(result) == VERDICT_PASS;
}

static void lower_rank_count(descent_t *descent)
{
    int original = descent_current(descent)->np;

    for (int np = 2; np < original && !schedule_has_own_launcher(descent_current(descent)) &&
                     descent_has_time(descent);
         np += np < 4 ? 1 : np) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
        problem_t unfit;
        spec_t compiled;

        candidate.np = np;
        for (size_t i = 0; i < candidate.spec_count; i++) {
            if (!spec_compile(&candidate.specs[i], np, &compiled, &unfit)) {
                spec_unset(&candidate.specs[i], KEY_RANK);
                spec_unset(&candidate.specs[i], KEY_PEER);
            }
        }
        if (candidate.spec_count && passes_without_faults(descent, &candidate) &&
            descent_try(descent, &candidate)) {
            return;
        }
    }
}

static bool try_value(descent_t *descent, size_t index, spec_key_t key, const char *value)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
    spec_set(&candidate.specs[index], key, "%s", value);
    return descent_has_time(descent) && descent_try(descent, &candidate);
}

static void narrow_point(descent_t *descent, size_t index)
{
    OWNED_JSON *survey = descent_launch(descent, descent_current(descent), true);
    json_t *fired = get(get(survey, "coverage"), "fired");
    const char *name;
    json_t *unused;

    json_object_foreach (fired, name, unused) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
        spec_narrow_to(&candidate.specs[index], point_find(name));
        if (json_object_size(fired) < 2 || !descent_has_time(descent) ||
            descent_try(descent, &candidate)) {
            return;
        }
    }
}

static void narrow(descent_t *descent, size_t index)
{
    if (spec_has(&descent_current(descent)->specs[index], KEY_PROB)) {
        try_value(descent, index, KEY_PROB, "");
    }
    if (descent_has_time(descent)) {
        narrow_point(descent, index);
    }
    for (int rank = 0; rank < descent_current(descent)->np && rank < MOST_RANKS_TRIED; rank++) {
        const spec_words_t *words = &descent_current(descent)->specs[index];
        OWNED char *value = text_format("%d", rank);
        if ((spec_has(words, KEY_RANK) && !strpbrk(words->values[KEY_RANK], ",-")) ||
            try_value(descent, index, KEY_RANK, value)) {
            break;
        }
    }
    if (!spec_has(&descent_current(descent)->specs[index], KEY_NTH)) {
        try_value(descent, index, KEY_TIMES, "1");
    }
}

bool reduce_concentrate(descent_t *descent)
{
    if (descent->shrink->manner != SHRINK_FREELY || descent_current(descent)->spec_count == 0 ||
        spec_class(&descent_current(descent)->specs[0]) != CLASS_LEGAL) {
        return false;
    }
    OWNED_JSON *survey = descent_launch(descent, descent_current(descent), true);
    const char *name;
    json_t *unused;

    json_object_foreach (get(get(survey, "coverage"), "points"), name, unused) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(descent_current(descent));
        point_t point = point_find(name);

        if (descent_has_time(descent) && point < POINT_COUNT &&
            (point_table[point].flags & POINT_QUEUED)) {
            candidate.spec_count = 1;
            candidate.specs[0] = (spec_words_t){.fault = fault_find("backpressure")};
            spec_narrow_to(&candidate.specs[0], point);
            spec_complete(&candidate.specs[0], false);
            reduce_strengthen(&candidate, 1);
            if (descent_try(descent, &candidate)) {
                return true;
            }
        }
    }
    return false;
}

void reduce_all(descent_t *descent)
{
    drop_idle_faults(descent);
    OWNED_SCHEDULE schedule_t stronger = schedule_copy(descent_current(descent));
    reduce_strengthen(&stronger, 1);
    if (!descent_try(descent, &stronger)) {
        descent->is_reliable = descent_fails_every_time(descent, descent_current(descent));
    }
    if (!keep_one_fault(descent, 1) && !descent->is_reliable) {
        reduce_concentrate(descent);
    }
    if (descent_current(descent)->spec_count > 1 || !descent->is_reliable) {
        remove_faults(descent);
    }
    if (!descent->is_reliable) {
        OWNED_SCHEDULE schedule_t weak = schedule_copy(descent_current(descent));
        try_any_strength(descent, &weak, 512);
    }
    if (descent->is_reliable) {
        lower_rank_count(descent);
        for (size_t i = 0; i < descent_current(descent)->spec_count; i++) {
            narrow(descent, i);
        }
    }
}
