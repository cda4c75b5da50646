#include "runner/sweep/random.h"

#include "protocol/board.h"
#include "runner/sweep/strategy.h"

enum {
    /* Changing cell costs a launch, so a looping one keeps its lane for this many trials. */
    TRIALS_PER_VISIT = 64,
    /* Only a launch reaches start-up and finalize. */
    TRIALS_PER_LAUNCH = 256,
    MANY_CELLS = 4
};

struct chooser {
    const space_t *space;
    uint64_t visit;
    bool may_loop;
    targets_t *targets; /* by cell */
    uint64_t *positions;
};

chooser_t *chooser_create(const space_t *space, bool may_loop)
{
    chooser_t *chooser = g_new0(chooser_t, 1);
    size_t looping = 0;

    *chooser = (chooser_t){.space = space,
                           .may_loop = may_loop,
                           .targets = g_new0(targets_t, space->cell_count),
                           .positions = g_new0(uint64_t, space->cell_count)};
    for (size_t i = 0; i < space->cell_count; i++) {
        chooser->targets[i] = targets_find(space, &space->cells[i]);
        looping += may_loop && space->cells[i].loops;
    }
    chooser->visit = looping == space->cell_count || (looping && space->cell_count > MANY_CELLS)
                         ? TRIALS_PER_VISIT
                         : 1;
    return chooser;
}

void chooser_destroy(chooser_t *chooser)
{
    for (size_t i = 0; i < chooser->space->cell_count; i++) {
        targets_clear(&chooser->targets[i]);
    }
    g_free(chooser->targets);
    g_free(chooser->positions);
    g_free(chooser);
}

/* Delays may add about a quarter to a launch. A job's length counts only in steps of eight. */
static uint64_t draw_delay_budget(dice_t *dice, const cell_t *cell, bool is_launch)
{
    uint64_t most = 100 * MILLISECOND;

    for (uint64_t length = 4 * SECOND; (double)length <= cell->seconds * SECOND; length *= 8) {
        most = length / 4;
    }
    return is_launch ? dice_spread(dice, 10 * MILLISECOND, most)
                     : dice_spread(dice, 100 * MICROSECOND, 30 * MILLISECOND);
}

bool chooser_choose(chooser_t *chooser, trial_t *trial)
{
    const space_t *space = chooser->space;

    trial->cell = trial->index / space->shard_count / chooser->visit % space->cell_count;

    const cell_t *cell = &space->cells[trial->cell];
    choice_t choice = {.targets = &chooser->targets[trial->cell],
                       .position = chooser->positions[trial->cell]++,
                       .draw = {.cell = cell},
                       .dice = {hash_mix(hash_mix(0, space->seed), trial->index)},
                       .trial = trial};

    if (choice.targets->all.count == 0) {
        return false;
    }
    trial->schedule = schedule_copy(&cell->schedule);
    trial->schedule.seed = (int64_t)dice_below(&choice.dice, 1000000);
    trial->needs_launch = !chooser->may_loop || !cell->loops ||
                          choice.position % TRIALS_PER_LAUNCH == TRIALS_PER_LAUNCH - 1;
    choice.draw.delay_budget = draw_delay_budget(&choice.dice, cell, trial->needs_launch);
    strategy_compose(&choice);
    return true;
}
