#include "runner/sweep/reduce.h"

#include "protocol/board.h"
#include "runner/launch/launcher.h"
#include "runner/model/result.h"
#include "runner/parse/values.h"
#include "runner/sweep/isolate.h"
#include "runner/sweep/localise.h"
#include "runner/sweep/matches.h"
#include "runner/sweep/space.h"

#include <inttypes.h>
#include <string.h>

#define MOST_DELAY (2 * SECOND)
/* A shorter delay is lost whenever the other rank is not on a core. */
#define RELIABLE_DELAY (4 * MILLISECOND)

enum { MOST_RANKS_TRIED = 8, MOST_RUNS_FOR_SITE = 16 };

void reduce_strengthen(schedule_t *schedule, uint64_t factor)
{
    for (size_t i = 0; i < schedule->spec_count; i++) {
        spec_words_t *words = &schedule->specs[i];
        uint64_t delay = spec_duration(words);

        /* A hold of one site until all is quiet is as strong as it gets. */
        if (spec_class(words) != CLASS_LEGAL || fault_at(words->fault)->action == ACTION_PREEMPT ||
            (spec_has(words, KEY_SITE) && spec_has(words, KEY_UNTIL))) {
            continue;
        }
        for (spec_key_t key = KEY_NTH; key <= KEY_PROB; key++) {
            spec_unset(words, key);
        }
        if (!spec_has(words, KEY_UNTIL) && delay > 0) {
            delay = delay < RELIABLE_DELAY ? RELIABLE_DELAY : delay;
            delay = delay * factor <= 100 * MILLISECOND ? delay * factor : delay;
            spec_set(words, KEY_FOR, "%s", text_duration(delay).text);
            spec_set(words, KEY_TIMES, "%" PRIu64, MOST_DELAY / 4 / delay + 1);
        }
    }
}

/* As it is, and if that is not reliable, made stronger. */
static bool try_any_strength(reducer_t *reducer, const schedule_t *candidate, uint64_t strongest)
{
    bool holds = reducer_try(reducer, candidate);

    for (uint64_t factor = 1; !holds && factor <= strongest && reducer_has_time(reducer);
         factor *= 8) {
        OWNED_SCHEDULE schedule_t stronger = schedule_copy(candidate);
        reduce_strengthen(&stronger, factor);
        holds = reducer_try(reducer, &stronger);
    }
    return holds;
}

static bool keep_one_fault(reducer_t *reducer, uint64_t strongest)
{
    for (size_t i = 0;
         reducer_current(reducer)->spec_count > 1 && i < reducer_current(reducer)->spec_count;
         i++) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
        candidate.specs[0] = candidate.specs[i];
        candidate.spec_count = 1;
        if (reducer_has_time(reducer) && try_any_strength(reducer, &candidate, strongest)) {
            return true;
        }
    }
    return false;
}

/* Removes runs of faults, halving their length down to one. */
static void remove_faults(reducer_t *reducer)
{
    for (size_t length = (reducer_current(reducer)->spec_count + 1) / 2; length > 0; length /= 2) {
        for (size_t at = 0;
             at < reducer_current(reducer)->spec_count && reducer_has_time(reducer);) {
            OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
            for (size_t i = 0; i < length && at < candidate.spec_count; i++) {
                schedule_remove(&candidate, at);
            }
            bool holds = reducer->is_reliable && reducer_try(reducer, &candidate);
            /* A rare failure can only be asked to show again. */
            for (int run = 0; !reducer->is_reliable && candidate.spec_count && !holds && run < 3;
                 run++) {
                if ((holds = reducer_fails_once(reducer, &candidate))) {
                    reducer_take(reducer, &candidate);
                }
            }
            at += holds ? 0 : length;
        }
    }
}

static void drop_idle_faults(reducer_t *reducer)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

    for (size_t i = candidate.spec_count; i-- > 0;) {
        if (reducer->last_failure->faults.items[i].fired == 0) {
            schedule_remove(&candidate, i);
        }
    }
    if (reducer_can_take(reducer, &candidate)) {
        reducer_take(reducer, &candidate);
    }
}

/* With too few ranks a program may fail for reasons of its own. */
static bool passes_without_faults(reducer_t *reducer, const schedule_t *schedule)
{
    OWNED_SCHEDULE schedule_t control = schedule_control(schedule);
    g_autoptr(result_t) result = reducer_launch(reducer, &control);

    return result->verdict == VERDICT_PASS;
}

static void lower_rank_count(reducer_t *reducer)
{
    int original = reducer_current(reducer)->np;

    for (int np = 2; np < original && !schedule_has_own_launcher(reducer_current(reducer)) &&
                     reducer_has_time(reducer);
         np += np < 4 ? 1 : np) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
        problem_t unfit;
        spec_t compiled;

        candidate.np = np;
        for (size_t i = 0; i < candidate.spec_count; i++) {
            if (!spec_compile(&candidate.specs[i], np, &compiled, &unfit)) {
                spec_unset(&candidate.specs[i], KEY_RANK);
                spec_unset(&candidate.specs[i], KEY_PEER);
            }
        }
        if (candidate.spec_count && passes_without_faults(reducer, &candidate) &&
            reducer_try(reducer, &candidate)) {
            return;
        }
    }
}

static bool try_value(reducer_t *reducer, size_t index, spec_key_t key, const char *value)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
    spec_set(&candidate.specs[index], key, "%s", value);
    return reducer_has_time(reducer) && reducer_try(reducer, &candidate);
}

static void narrow_point(reducer_t *reducer, size_t index)
{
    OWNED_STRINGS strings_t fired = {0};
    spec_t spec;

    /* Only when each failure makes a step is the last one that of the current step. */
    if (!reducer->is_trusting) {
        reducer_fails_once(reducer, reducer_current(reducer));
    }
    spec_compile(&reducer_current(reducer)->specs[index], reducer_current(reducer)->np, &spec,
                 CANNOT_FAIL);
    EACH (name, reducer->last_failure->coverage.fired) {
        point_t point = point_register(*name);

        if (point != POINT_NONE && point_set_has(&spec.points, point)) {
            strings_add(&fired, *name);
        }
    }
    EACH (name, fired) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

        spec_narrow_to(&candidate.specs[index], point_register(*name));
        if (fired.count < 2 || !reducer_has_time(reducer) || reducer_try(reducer, &candidate)) {
            return;
        }
    }
}

/* Finds by halving the fewest firings with which it fails. The last of those is then one that the
 * failure needs, and its call is the one that the report names. */
static void end_at_needed_firing(reducer_t *reducer, size_t index)
{
    const result_t *failure = reducer->last_failure;
    uint64_t too_few = 1, enough = failure->faults.count == reducer_current(reducer)->spec_count
                                       ? (uint64_t)failure->faults.items[index].fired
                                       : 0;

    while (too_few + 1 < enough && reducer_has_time(reducer)) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
        uint64_t middle = too_few + (enough - too_few) / 2;

        spec_set(&candidate.specs[index], KEY_TIMES, "%" PRIu64, middle);
        *(reducer_fails_once(reducer, &candidate) ? &enough : &too_few) = middle;
    }

    g_autofree char *times = g_strdup_printf("%" PRIu64, enough);
    if (enough > 1) {
        try_value(reducer, index, KEY_TIMES, times);
    }
}

static result_t *try_part(void *context, const schedule_t *candidate)
{
    reducer_t *reducer = context;

    return reducer_has_time(reducer) && reducer_fails_once(reducer, candidate)
               ? result_copy(reducer->last_failure)
               : NULL;
}

/* From a freedom that acts anywhere to the site where it matters, which need not be its last. */
static void narrow_site(reducer_t *reducer, size_t index)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
    spec_words_t words = candidate.specs[index];
    spec_t spec;

    if (spec_has(&words, KEY_SITE) || !fault_at(words.fault)->assumption ||
        !spec_key_fits(words.fault, KEY_SITE) || !reducer_has_time(reducer) ||
        !reducer_fails_once(reducer, &candidate)) {
        return;
    }
    spec_compile(&words, 0, &spec, CANNOT_FAIL);
    schedule_remove(&candidate, index);
    for (spec_key_t key = KEY_NTH; key <= KEY_PROB; key++) {
        spec_unset(&words, key);
    }
    spec_unset(&words, KEY_SPARE);
    EACH (site, reducer->last_failure->coverage.sites) {
        bool has_fired = false;

        EACH (point, site->fired) {
            has_fired = has_fired || point_set_has(&spec.points, point_find(*point));
        }
        if (has_fired) {
            spec_set(&words, KEY_SITE, "%s", site->name.id);
            schedule_add_if_room(&candidate, &words);
        }
    }

    g_autoptr(result_t) whole = candidate.spec_count >= reducer_current(reducer)->spec_count
                                    ? try_part(reducer, &candidate)
                                    : NULL;
    g_autoptr(result_t) part =
        whole && candidate.spec_count > 1
            ? isolate_cause((isolation_t){try_part, reducer, MOST_RUNS_FOR_SITE}, &candidate, whole)
            : NULL;

    if (whole && candidate.spec_count <= reducer_current(reducer)->spec_count) {
        reducer_try(reducer, &candidate);
    }
}

/* By halving a stretch of a site's hits. */
static void narrow_stretch(reducer_t *reducer, size_t index)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
    spec_words_t *words = &candidate.specs[index];

    if (!spec_has(words, KEY_SITE) || !spec_has(words, KEY_AFTER) || !spec_has(words, KEY_TIMES)) {
        return;
    }

    uint64_t after = words->values[KEY_AFTER]->number, times = words->values[KEY_TIMES]->number;
    uint64_t every = spec_has(words, KEY_EVERY) ? words->values[KEY_EVERY]->number : 1;

    while (times > 1 && reducer_has_time(reducer)) {
        spec_set(words, KEY_AFTER, "%" PRIu64, after);
        spec_set(words, KEY_TIMES, "%" PRIu64, times / 2);

        bool is_early = reducer_fails_once(reducer, &candidate);

        after += is_early ? 0 : times / 2 * every;
        times = is_early ? times / 2 : times - times / 2;
    }
    for (spec_key_t key = KEY_NTH; key <= KEY_TIMES; key++) {
        spec_unset(words, key);
    }
    spec_set(words, KEY_NTH, "%" PRIu64, after + every);
    reducer_try(reducer, &candidate);
}

static void narrow_hits(reducer_t *reducer, size_t index)
{
    const spec_value_t *hits = reducer_current(reducer)->specs[index].values[KEY_NTH];

    for (uint32_t i = 0; hits && hits->list.count > 1 && i < hits->list.count; i++) {
        g_autofree char *hit = g_strdup_printf("%" PRIu64, hits->list.items[i]);

        if (try_value(reducer, index, KEY_NTH, hit)) {
            return;
        }
    }
}

/* A line outlasts a rebuild, as an offset does not. */
static void prefer_lines(reducer_t *reducer)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

    for (spec_words_t *words = candidate.specs; words < candidate.specs + candidate.spec_count;
         words++) {
        EACH (site, reducer->last_failure->coverage.sites) {
            if (strcmp(spec_word(words, KEY_SITE), site->name.id) == 0 && site->name.line &&
                !strpbrk(site->name.place, " #=,*?")) {
                spec_set(words, KEY_SITE, "%s", site->name.place);
            }
        }
    }
    reducer_try(reducer, &candidate);
}

/* So that the replay does not rest on the order in which messages come. */
static void pin_matches(reducer_t *reducer)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));

    if (schedule_find(&candidate, "steer_wildcard") && reducer_has_time(reducer) &&
        reducer_fails_once(reducer, &candidate) &&
        matches_pin(&candidate, &reducer->last_failure->coverage)) {
        reducer_try(reducer, &candidate);
    }
}

static bool is_one_rank(const rank_set_t *ranks)
{
    return ranks->count == 1 && ranks->ranges->first == ranks->ranges->last;
}

static void narrow(reducer_t *reducer, size_t index)
{
    narrow_stretch(reducer, index);
    narrow_hits(reducer, index);
    if (spec_has(&reducer_current(reducer)->specs[index], KEY_PROB)) {
        try_value(reducer, index, KEY_PROB, "");
    }
    if (reducer_has_time(reducer)) {
        narrow_point(reducer, index);
    }
    for (int rank = 0; rank < reducer_current(reducer)->np && rank < MOST_RANKS_TRIED; rank++) {
        const spec_words_t *words = &reducer_current(reducer)->specs[index];
        g_autofree char *value = g_strdup_printf("%d", rank);
        if ((spec_has(words, KEY_RANK) && is_one_rank(&words->values[KEY_RANK]->ranks)) ||
            try_value(reducer, index, KEY_RANK, value)) {
            break;
        }
    }
    if (!spec_has(&reducer_current(reducer)->specs[index], KEY_NTH) &&
        !try_value(reducer, index, KEY_TIMES, "1") &&
        fault_at(reducer_current(reducer)->specs[index].fault)->assumption) {
        end_at_needed_firing(reducer, index);
    }
}

bool reduce_concentrate(reducer_t *reducer)
{
    if (reducer->shrink->manner != SHRINK_FREELY || reducer_current(reducer)->spec_count == 0 ||
        spec_class(&reducer_current(reducer)->specs[0]) != CLASS_LEGAL ||
        fault_at(reducer_current(reducer)->specs[0].fault)->assumption ||
        *reducer->last_failure->paused_at) {
        return false;
    }
    g_autoptr(result_t) survey = reducer_launch(reducer, reducer_current(reducer));
    EACH (reached, survey->coverage.points) {
        OWNED_SCHEDULE schedule_t candidate = schedule_copy(reducer_current(reducer));
        point_t point = point_find(reached->name);

        if (reducer_has_time(reducer) && point < point_count() &&
            (point_info(point)->flags & POINT_QUEUED)) {
            candidate.spec_count = 1;
            candidate.specs[0] = (spec_words_t){.fault = fault_find("backpressure")};
            spec_narrow_to(&candidate.specs[0], point);
            spec_complete(&candidate.specs[0], false);
            reduce_strengthen(&candidate, 1);
            if (reducer_try(reducer, &candidate)) {
                return true;
            }
        }
    }
    return false;
}

void reduce_to_what_acted(reducer_t *reducer)
{
    drop_idle_faults(reducer);
    localise_preemption(reducer);
}

void reduce_all(reducer_t *reducer)
{
    OWNED_SCHEDULE schedule_t stronger = schedule_copy(reducer_current(reducer));
    reduce_strengthen(&stronger, 1);
    if (!reducer_try(reducer, &stronger)) {
        reducer->is_reliable = reducer_fails_every_time(reducer, reducer_current(reducer));
    }
    if (!keep_one_fault(reducer, 1) && !reducer->is_reliable) {
        reduce_concentrate(reducer);
    }
    if (reducer_current(reducer)->spec_count > 1 || !reducer->is_reliable) {
        remove_faults(reducer);
    }
    if (!reducer->is_reliable) {
        OWNED_SCHEDULE schedule_t weak = schedule_copy(reducer_current(reducer));
        try_any_strength(reducer, &weak, 512);
    }
    if (reducer->is_reliable) {
        lower_rank_count(reducer);
        for (size_t i = 0; i < reducer_current(reducer)->spec_count; i++) {
            narrow_site(reducer, i);
        }
        for (size_t i = 0; i < reducer_current(reducer)->spec_count; i++) {
            if (!spec_has(&reducer_current(reducer)->specs[i], KEY_FROM)) {
                narrow(reducer, i);
            }
        }
    }
    pin_matches(reducer);
    prefer_lines(reducer);
}
