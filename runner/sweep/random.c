#include "runner/sweep/random.h"

#include "protocol/record.h"
#include "runner/sweep/draw.h"

#include <stdlib.h>
#include <string.h>

enum {
    BROAD_TRIALS = 6,
    MOST_SPECS = 5,
    CORPUS_SIZE = 32,
    /* Changing cell costs a launch, so a looping one keeps its turn a while. */
    TRIALS_PER_VISIT = 64,
    /* Only a launch reaches start-up and finalize; it gets this share of time. */
    LAUNCH_SHARE_PERCENT = 6,
    /* The share of trials that pause long, which mostly serves to let another thread by. */
    LONG_PAUSE_PERCENT = 12,
    THREADED_LONG_PAUSE_PERCENT = 33
};

/* One fault, aimed at all its points, or at one point or pool. */
typedef struct {
    size_t fault;  /* in the space */
    point_t point; /* POINT_COUNT: not narrowed to one */
    const char *pool;
    point_set_t reached;
    uint64_t tries, long_tries, weight;
} target_t;

typedef struct {
    target_t *targets;
    size_t target_count;
    double *seconds; /* spent on each fault of the space */
    uint64_t trials;
    double launch_seconds, loop_seconds;
    schedule_t corpus[CORPUS_SIZE];
    size_t corpus_count;
    bool seen_orders[ORDER_BITS];
} cell_state_t;

struct chooser {
    space_t *space;
    bool may_loop;
    cell_state_t *cells;
};

static spec_words_t words_of(const space_t *space, const target_t *target)
{
    spec_words_t words = space->faults[target->fault];
    if (target->point != POINT_COUNT) {
        spec_narrow_to(&words, target->point);
    }
    if (target->pool) {
        spec_set(&words, KEY_POOL, "%s", target->pool);
    }
    return words;
}

static void add_target(const space_t *space, const cell_t *cell, cell_state_t *state,
                       target_t target)
{
    spec_words_t words = words_of(space, &target);
    spec_complete(&words, false);
    target.reached = cell_reaches(cell, &words);
    if (!point_set_is_empty(&target.reached)) {
        *APPEND(state->targets, state->target_count) = target;
    }
}

static void find_targets(const space_t *space, const cell_t *cell, cell_state_t *state,
                         size_t fault)
{
    const spec_words_t *words = &space->faults[fault];
    point_set_t reached = cell_reaches(cell, words);
    int count = 0;
    const char *pool;
    json_t *grown;

    for (size_t i = 0; i < COUNT_OF(reached.words); i++) {
        count += __builtin_popcountll(reached.words[i]);
    }
    add_target(space, cell, state, (target_t){.fault = fault, .point = POINT_COUNT, .weight = 2});
    for (point_t point = 0; count > 1 && point < POINT_COUNT; point++) {
        if (point_set_has(&reached, point)) {
            add_target(space, cell, state,
                       (target_t){.fault = fault,
                                  .point = point,
                                  .weight = point_table[point].flags & POINT_QUEUED ? 3 : 1});
        }
    }
    if (point_set_has(&reached, POINT_MPOOL_GROW) && spec_takes(words->fault, KEY_POOL) &&
        !spec_has(words, KEY_POOL)) {
        /* A pool that grows again and again does so under load, not at start-up. */
        json_object_foreach (get(cell->coverage, "pools"), pool, grown) {
            add_target(space, cell, state,
                       (target_t){.fault = fault,
                                  .point = POINT_COUNT,
                                  .pool = pool,
                                  .weight = json_integer_value(grown) > 1 ? 4 : 1});
        }
    }
}

chooser_t *chooser_create(space_t *space, bool may_loop)
{
    chooser_t *chooser = zeroed(1, sizeof(*chooser));

    *chooser = (chooser_t){space, may_loop, zeroed(space->cell_count, sizeof(cell_state_t))};
    for (size_t i = 0; i < space->cell_count; i++) {
        chooser->cells[i].seconds = zeroed(space->fault_count, sizeof(double));
        for (size_t fault = 0; space->mode == MODE_RANDOM && fault < space->fault_count; fault++) {
            find_targets(space, &space->cells[i], &chooser->cells[i], fault);
        }
    }
    return chooser;
}

void chooser_destroy(chooser_t *chooser)
{
    for (size_t i = 0; i < chooser->space->cell_count; i++) {
        cell_state_t *state = &chooser->cells[i];
        for (size_t j = 0; j < state->corpus_count && j < CORPUS_SIZE; j++) {
            schedule_clear(&state->corpus[j]);
        }
        free(state->targets);
        free(state->seconds);
    }
    free(chooser->cells);
    free(chooser);
}

/* One trial in the making. */
typedef struct {
    const space_t *space;
    cell_state_t *state;
    draw_t draw;
    dice_t dice;
    trial_t *trial;
} choice_t;

typedef enum { WANT_ANY, WANT_LEGAL, WANT_BROAD_LEGAL } want_t;

static bool suits(const choice_t *choice, const target_t *target, want_t want)
{
    const point_set_t *in_loop = &choice->draw.cell->loop_points;
    bool is_legal = spec_class(&choice->space->faults[target->fault]) == CLASS_LEGAL;
    bool is_reached = choice->trial->needs_launch || point_set_is_empty(in_loop) || !is_legal;

    for (size_t i = 0; i < COUNT_OF(in_loop->words); i++) {
        is_reached = is_reached || (in_loop->words[i] & target->reached.words[i]);
    }
    return is_reached && (want == WANT_ANY || is_legal) &&
           (want != WANT_BROAD_LEGAL || (target->point == POINT_COUNT && !target->pool));
}

/* Of a few faults drawn by weight, the one that has had the least time; then,
 * of its targets, the least tried. Broad choices are simply drawn. */
static target_t *pick(choice_t *choice, want_t want)
{
    cell_state_t *state = choice->state;
    target_t *best = NULL;

    for (int round = 0; round < (want == WANT_BROAD_LEGAL ? 1 : 3); round++) {
        target_t *drawn = NULL;
        uint64_t total = 0;
        for (target_t *target = state->targets; target < state->targets + state->target_count;
             target++) {
            /* A fault that fits anywhere has many targets, and must not crowd out the rest. */
            bool is_anywhere = *fault_at(choice->space->faults[target->fault].fault)->points == '*';
            uint64_t weight =
                suits(choice, target, want) ? target->weight * (is_anywhere ? 1 : 6) : 0;
            if (weight && dice_below(&choice->dice, total += weight) < weight) {
                drawn = target;
            }
        }
        if (drawn && (!best || state->seconds[drawn->fault] < state->seconds[best->fault])) {
            best = drawn;
        }
    }
    size_t start = dice_below(&choice->dice, state->target_count);
    for (size_t i = 0; best && want != WANT_BROAD_LEGAL && i < state->target_count; i++) {
        target_t *other = &state->targets[(start + i) % state->target_count];
        if (other->fault == best->fault && suits(choice, other, want) &&
            (2 * other->tries + 1) * best->weight < (2 * best->tries + 1) * other->weight) {
            best = other;
        }
    }
    return best;
}

static void add_spec(choice_t *choice, spec_words_t words)
{
    problem_t cannot_happen;

    draw_spec(&choice->dice, &choice->draw, &words);
    schedule_add(&choice->trial->schedule, &words, &cannot_happen);
}

static void add_drawn(choice_t *choice, target_t *target)
{
    if (target) {
        choice->draw.attempt = target->tries++;
        add_spec(choice, words_of(choice->space, target));
    }
}

static void add_broad(choice_t *choice)
{
    uint64_t count = 2 + dice_below(&choice->dice, MOST_SPECS - 1);

    count = count < choice->space->fault_count ? count : choice->space->fault_count;
    choice->draw.delay_budget /= 2;
    /* Of all legal faults, back-pressure takes a job furthest from its usual paths. */
    for (size_t i = 0; i < choice->state->target_count && count > 0; i++) {
        target_t *target = &choice->state->targets[i];
        if (choice->space->faults[target->fault].fault == fault_find("backpressure") &&
            suits(choice, target, WANT_BROAD_LEGAL) && dice_chance(&choice->dice, 70)) {
            add_drawn(choice, target);
            count--;
        }
    }
    while (count-- > 0) {
        add_drawn(choice, pick(choice, WANT_BROAD_LEGAL));
    }
}

static const spec_words_t *bare_fault(const space_t *space, action_t action)
{
    for (size_t i = 0; i < space->fault_count; i++) {
        if (fault_at(space->faults[i].fault)->action == action &&
            !spec_has_trigger(&space->faults[i])) {
            return &space->faults[i];
        }
    }
    return NULL;
}

static void add_variation(choice_t *choice)
{
    const cell_state_t *state = choice->state;
    size_t kept = state->corpus_count < CORPUS_SIZE ? state->corpus_count : CORPUS_SIZE;
    const schedule_t *parent = &state->corpus[dice_below(&choice->dice, kept)];
    problem_t cannot_happen;

    for (size_t i = 0; i < parent->spec_count && i + 1 < MOST_SPECS; i++) {
        if (dice_chance(&choice->dice, 70)) {
            schedule_add(&choice->trial->schedule, &parent->specs[i], &cannot_happen);
        }
    }
}

/* An error that meets a queue of waiting requests takes paths of its own. */
static void add_backpressure(choice_t *choice)
{
    add_spec(choice, (spec_words_t){.fault = fault_find("backpressure")});
}

static target_t *least_paused(choice_t *choice)
{
    cell_state_t *state = choice->state;
    size_t start = dice_below(&choice->dice, state->target_count);
    target_t *best = NULL;

    for (size_t i = 0; i < state->target_count; i++) {
        target_t *target = &state->targets[(start + i) % state->target_count];
        if (fault_at(choice->space->faults[target->fault].fault)->action == ACTION_PAUSE &&
            target->point != POINT_COUNT && !point_is_polled(target->point) &&
            suits(choice, target, WANT_LEGAL) && (!best || target->long_tries < best->long_tries)) {
            best = target;
        }
    }
    return best;
}

/* As if a thread lost its core. Points take turns, because a pause that is
 * spread over hits nearly always lands in a polling loop. */
static void add_long_pauses(choice_t *choice)
{
    target_t *target = least_paused(choice);
    uint64_t round = target->long_tries;

    choice->draw.wants_long = choice->trial->pauses_long = true;
    for (int count = 0; count < MOST_SPECS && target->long_tries == round; count++) {
        target->long_tries++;
        add_spec(choice, words_of(choice->space, target));
        target = least_paused(choice);
    }
}

static bool is_turn_of_long_pauses(choice_t *choice)
{
    unsigned percent =
        cell_threads(choice->draw.cell) > 1 ? THREADED_LONG_PAUSE_PERCENT : LONG_PAUSE_PERCENT;
    return choice->state->trials >= BROAD_TRIALS && dice_chance(&choice->dice, percent) &&
           least_paused(choice);
}

static void compose(choice_t *choice)
{
    target_t *focus = pick(choice, WANT_ANY);
    const spec_words_t *clog = bare_fault(choice->space, ACTION_CLOG);
    uint64_t kind = choice->state->trials < BROAD_TRIALS ? 0 : dice_below(&choice->dice, 100);

    if (focus && spec_class(&choice->space->faults[focus->fault]) != CLASS_LEGAL) {
        choice->trial->needs_launch = true; /* it may leave the job damaged */
        if (focus->tries >= 2 && dice_chance(&choice->dice, 25)) {
            add_backpressure(choice);
        }
        add_drawn(choice, focus);
    } else if (is_turn_of_long_pauses(choice)) {
        add_long_pauses(choice);
    } else if (kind < 30) {
        add_broad(choice);
    } else if (kind < 45 && clog && json_array_size(get(choice->draw.cell->coverage, "links"))) {
        draw_clogs(&choice->dice, &choice->draw, clog, &choice->trial->schedule);
    } else {
        if (kind < 60 && choice->state->corpus_count) {
            add_variation(choice);
        } else if (kind < 70 && choice->space->fault_count > 1) {
            add_drawn(choice, pick(choice, WANT_LEGAL));
        }
        add_drawn(choice, focus);
    }
    if (choice->trial->schedule.spec_count == 0) {
        choice->trial->needs_launch = true;
        add_drawn(choice, pick(choice, WANT_ANY));
    }
}

bool chooser_choose(chooser_t *chooser, trial_t *trial)
{
    const space_t *space = chooser->space;
    if (space->cell_count == 0) {
        return false;
    }

    uint64_t position = trial->index / space->shard_count;
    bool all_loop = chooser->may_loop;

    for (size_t i = 0; i < space->cell_count; i++) {
        all_loop = all_loop && space->cells[i].loops;
    }
    trial->cell =
        (chooser->may_loop && (all_loop || space->cell_count > 4) ? position / TRIALS_PER_VISIT
                                                                  : position) %
        space->cell_count;

    const cell_t *cell = &space->cells[trial->cell];
    cell_state_t *state = &chooser->cells[trial->cell];
    choice_t choice = {
        space, state, {.cell = cell}, {hash_mix(hash_mix(0, space->seed), trial->index)}, trial};

    if (state->target_count == 0) {
        return false;
    }
    trial->schedule = schedule_copy(&cell->schedule);
    trial->schedule.seed = (int64_t)dice_below(&choice.dice, 1000000);
    trial->needs_launch =
        !chooser->may_loop || !cell->loops ||
        (state->launch_seconds + cell->seconds) * 100 < state->loop_seconds * LAUNCH_SHARE_PERCENT;
    /* Delays may about double a trial, and a turn of a loop is short. */
    choice.draw.delay_budget =
        trial->needs_launch ? dice_spread(&choice.dice, 10 * MILLISECOND,
                                          60 * MILLISECOND + (uint64_t)(cell->seconds / 4 * SECOND))
                            : dice_spread(&choice.dice, 100 * MICROSECOND, 30 * MILLISECOND);
    compose(&choice);
    state->trials++;
    return true;
}

/* Returns whether the trial reached a point or an order of events that is new. */
static bool absorb_coverage(cell_t *cell, cell_state_t *state, const json_t *result)
{
    const json_t *coverage = get(result, "coverage");
    bool is_new = false;
    const char *name;
    json_t *hits;

    json_object_foreach (get(coverage, "points"), name, hits) {
        if (get_bool(result, "looped") && point_find(name) < POINT_COUNT) {
            point_set_add(&cell->loop_points, point_find(name));
        }
        if (!get(get(cell->coverage, "points"), name)) {
            json_object_set(put_object(cell->coverage, "points"), name, hits);
            is_new = true;
        }
    }
    EACH (order, get(coverage, "orders")) {
        bool *seen = &state->seen_orders[(uint64_t)json_integer_value(order) % ORDER_BITS];
        is_new = is_new || !*seen;
        *seen = true;
    }
    return is_new;
}

void chooser_learn(chooser_t *chooser, const trial_t *trial, const json_t *result)
{
    const space_t *space = chooser->space;
    cell_state_t *state = &chooser->cells[trial->cell];
    double seconds = get_real(result, "seconds");
    bool is_legal = true;

    *(trial->needs_launch ? &state->launch_seconds : &state->loop_seconds) += seconds;
    for (size_t i = 0; i < trial->schedule.spec_count; i++) {
        is_legal = is_legal && spec_class(&trial->schedule.specs[i]) == CLASS_LEGAL;
        for (size_t fault = 0; !trial->pauses_long && fault < space->fault_count; fault++) {
            if (space->faults[fault].fault == trial->schedule.specs[i].fault) {
                state->seconds[fault] += seconds / (double)trial->schedule.spec_count;
            }
        }
    }
    if (absorb_coverage(&space->cells[trial->cell], state, result) && is_legal &&
        !get_bool(result, "bug")) {
        schedule_t *place = &state->corpus[state->corpus_count % CORPUS_SIZE];
        if (state->corpus_count++ >= CORPUS_SIZE) {
            schedule_clear(place);
        }
        *place = schedule_copy(&trial->schedule);
    }
}
