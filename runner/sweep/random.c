#include "runner/sweep/random.h"

#include "protocol/board.h"

#include "runner/sweep/strategy.h"

/* Changing cell costs a launch, so a cell keeps its lane for this many rounds. */
enum { ROUNDS_PER_VISIT = 64 };

typedef struct {
    targets_t targets;

    uint64_t position;
} progress_t;

struct chooser {
    const space_t *space;
    bool gives_rounds;
    progress_t *cells;
};

chooser_t *chooser_create(const space_t *space, bool gives_rounds)
{
    chooser_t *chooser = g_new0(chooser_t, 1);

    *chooser = (chooser_t){space, gives_rounds, g_new0(progress_t, space->cell_count)};
    for (size_t i = 0; i < space->cell_count; i++) {
        chooser->cells[i].targets = targets_find(space, &space->cells[i]);
    }
    return chooser;
}

void chooser_destroy(chooser_t *chooser)
{
    for (size_t i = 0; i < chooser->space->cell_count; i++) {
        targets_clear(&chooser->cells[i].targets);
    }
    g_free(chooser->cells);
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
                     : dice_spread(dice, 100 * MICROSECOND,
                                   dice_chance(dice, 20) ? 30 * MILLISECOND : 3 * MILLISECOND);
}

bool chooser_choose(chooser_t *chooser, trial_t *trial)
{
    const space_t *space = chooser->space;

    trial->cell = trial->index / space->shard_count /
                  (chooser->gives_rounds ? ROUNDS_PER_VISIT : 1) % space->cell_count;
    if (chooser->gives_rounds && !space->cells[trial->cell].loops) {
        return false;
    }

    const cell_t *cell = &space->cells[trial->cell];
    progress_t *own = &chooser->cells[trial->cell];

    choice_t choice = {.targets = &own->targets,
                       .position = own->position++,
                       .draw = {.cell = cell},
                       .dice = {hash_mix(hash_mix(0, space->seed), trial->index)},
                       .trial = trial};

    if (choice.targets->all.count == 0) {
        return false;
    }
    trial->schedule = schedule_copy(&cell->schedule);
    trial->schedule.seed = (int64_t)dice_below(&choice.dice, 1000000);
    trial->needs_launch = !chooser->gives_rounds;
    choice.draw.delay_budget = draw_delay_budget(&choice.dice, cell, trial->needs_launch);
    choice.draw.may_hold_long = trial->needs_launch;
    strategy_compose(&choice);
    return true;
}
