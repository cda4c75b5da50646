#include "runner/sweep/targets.h"

static const struct {
    uint64_t all_points, queued_point, other_point;
    uint64_t growing_pool, other_pool; /* one that grows again and again does so under load */
    uint64_t
        own_points; /* a factor, so that a fault that fits anywhere does not crowd out the rest */
    int faults_drawn;
} weights = {.all_points = 2,
             .queued_point = 3,
             .other_point = 1,
             .growing_pool = 4,
             .other_pool = 1,
             .own_points = 6,
             .faults_drawn = 3};

spec_words_t target_words(const targets_t *targets, const target_t *target)
{
    spec_words_t words = targets->space->faults[target->fault];

    if (target->point != POINT_NONE) {
        spec_narrow_to(&words, target->point);
    }
    if (target->pool) {
        spec_set(&words, KEY_POOL, "%s", target->pool);
    }
    return words;
}

static void add_target(targets_t *targets, const cell_t *cell, target_t target)
{
    spec_words_t words = target_words(targets, &target);

    spec_complete(&words, false);

    point_set_t reached = cell_reaches(cell, &words);
    target.is_legal = spec_class(&words) == CLASS_LEGAL;
    target.weight *= *fault_at(words.fault)->points == '*' || !spec_key_fits(words.fault, KEY_PROB)
                         ? 1
                         : weights.own_points;
    for (size_t i = 0; i < G_N_ELEMENTS(reached.words); i++) {
        target.is_in_loop = target.is_in_loop || (cell->loop_points.words[i] & reached.words[i]);
    }
    /* A clock cannot go back, and an audit must be there as the rank starts. */
    target.is_in_loop &= fault_at(words.fault)->action != ACTION_SKEW &&
                         fault_at(words.fault)->action != ACTION_CHECK;
    if (!point_set_is_empty(&reached)) {
        *PUSH(targets->all) = target;
    }
}

static void add_fault(targets_t *targets, const cell_t *cell, size_t fault)
{
    const spec_words_t *words = &targets->space->faults[fault];
    point_set_t reached = cell_reaches(cell, words);
    bool needs_name = g_str_has_prefix(fault_at(words->fault)->points, USER_POINT_PREFIX);
    int count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(reached.words); i++) {
        count += __builtin_popcountll(reached.words[i]);
    }
    if (!needs_name) {
        add_target(targets, cell,
                   (target_t){fault, POINT_NONE, .is_broad = true, .weight = weights.all_points});
    }
    for (point_t point = 0; (count > 1 || needs_name) && point < point_count(); point++) {
        uint64_t weight =
            point_info(point)->flags & POINT_QUEUED ? weights.queued_point : weights.other_point;

        if (point_set_has(&reached, point)) {
            add_target(targets, cell,
                       (target_t){fault, point, .is_broad = needs_name, .weight = weight});
        }
    }
    if (point_set_has(&reached, POINT_MPOOL_GROW) && spec_takes(words->fault, KEY_POOL) &&
        !spec_has(words, KEY_POOL)) {
        EACH (pool, cell->coverage.pools) {
            add_target(
                targets, cell,
                (target_t){fault, POINT_NONE, pool->name,
                           .weight = pool->count > 1 ? weights.growing_pool : weights.other_pool});
        }
    }
}

/* A clock that has jumped stays so, which only a task of the first pass takes care of. */
bool targets_may_have(const space_t *space, size_t fault)
{
    return fault < space->named_count ||
           fault_at(space->faults[fault].fault)->action != ACTION_SKEW;
}

targets_t targets_find(const space_t *space, const cell_t *cell)
{
    targets_t targets = {.space = space, .fault_tries = g_new0(uint64_t, space->fault_count)};

    for (size_t fault = 0; fault < space->fault_count; fault++) {
        if (targets_may_have(space, fault)) {
            add_fault(&targets, cell, fault);
        }
    }
    return targets;
}

void targets_clear(targets_t *targets)
{
    g_free(targets->all.items);
    g_free(targets->fault_tries);
}

bool target_suits(const target_t *target, wanted_t wanted)
{
    /* A fault that is not legal always gets a launch of its own. */
    return (!wanted.in_loop || target->is_in_loop || !target->is_legal) &&
           (!wanted.legal || target->is_legal) && (!wanted.broad || target->is_broad);
}

/* Each target has a lot of its own, so one more or less seldom changes which is drawn. */
static target_t *draw_by_weight(targets_t *targets, dice_t *dice, wanted_t wanted)
{
    uint64_t round = dice_below(dice, UINT64_MAX), highest = 0;
    target_t *drawn = NULL;

    EACH (target, targets->all) {
        uint64_t lot = hash_mix(hash_mix(hash_mix(round, target->fault), target->point),
                                g_str_hash(or_empty(target->pool)));

        for (uint64_t i = 0; i < target->weight && target_suits(target, wanted); i++) {
            lot = hash_mix(lot, i);
            drawn = lot >= highest ? target : drawn;
            highest = MAX(highest, lot);
        }
    }
    return drawn;
}

target_t *targets_pick(targets_t *targets, dice_t *dice, wanted_t wanted)
{
    target_t *best = NULL;

    for (int round = 0; round < (wanted.broad ? 1 : weights.faults_drawn); round++) {
        target_t *drawn = draw_by_weight(targets, dice, wanted);

        if (drawn &&
            (!best || targets->fault_tries[drawn->fault] < targets->fault_tries[best->fault])) {
            best = drawn;
        }
    }
    EACH (other, targets->all) {
        if (best && !wanted.broad && other->fault == best->fault && target_suits(other, wanted) &&
            (2 * other->tries + 1) * best->weight < (2 * best->tries + 1) * other->weight) {
            best = other;
        }
    }
    return best;
}

target_t *targets_untried(targets_t *targets)
{
    EACH (target, targets->all) {
        if (target->is_broad && targets->fault_tries[target->fault] == 0) {
            return target;
        }
    }
    return NULL;
}
