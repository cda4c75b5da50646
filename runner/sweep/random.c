#include "runner/sweep/random.h"

#include "protocol/board.h"
#include "runner/sweep/openings.h"
#include "runner/sweep/strategy.h"

enum {
    /* Changing cell costs a launch, so a looping one keeps its lane for this many trials. */
    TRIALS_PER_VISIT = 64,
    /* Only a launch reaches start-up and finalize. */
    TRIALS_PER_LAUNCH = 256,
    THREADED_TRIALS_PER_LAUNCH = 32,
    /* Only launches can search for races, so a threaded main() gets them in long runs. */
    LAUNCHES_IN_A_RUN = 32,
    TRIALS_PER_RUN = 128,
    LAUNCHES_PER_VISIT = 4,
    FIRST_TRIALS = 12 /* of each cell, which come before any visit */
};

typedef struct {
    targets_t targets;
    LIST_OF(schedule_t) openings;
    uint64_t position;
} progress_t;

struct chooser {
    const space_t *space;
    uint64_t visit;
    bool may_loop;
    progress_t *cells;
};

chooser_t *chooser_create(const space_t *space, bool may_loop)
{
    chooser_t *chooser = g_new0(chooser_t, 1);
    size_t looping = 0;

    *chooser = (chooser_t){
        .space = space, .may_loop = may_loop, .cells = g_new0(progress_t, space->cell_count)};
    for (size_t i = 0; i < space->cell_count; i++) {
        progress_t *own = &chooser->cells[i];

        own->targets = targets_find(space, &space->cells[i]);
        own->openings.items = openings_find(space, &space->cells[i], &own->openings.count);
        looping += may_loop && space->cells[i].loops;
    }
    chooser->visit = looping ? TRIALS_PER_VISIT : 1;
    return chooser;
}

void chooser_destroy(chooser_t *chooser)
{
    for (size_t i = 0; i < chooser->space->cell_count; i++) {
        targets_clear(&chooser->cells[i].targets);
        EACH (opening, chooser->cells[i].openings) {
            schedule_clear(opening);
        }
        g_free(chooser->cells[i].openings.items);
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

static void take_opening(const schedule_t *opening, targets_t *targets, trial_t *trial)
{
    problem_t cannot_happen;

    trial->needs_launch = true;
    schedule_merge(&trial->schedule, opening, &cannot_happen);
    for (size_t i = 0; i < targets->space->fault_count; i++) {
        for (size_t j = 0; j < opening->spec_count; j++) {
            targets->fault_tries[i] += targets->space->faults[i].fault == opening->specs[j].fault;
        }
    }
}

/* False for the rest of a visit to a cell whose every trial is a launch. */
static bool choose_cell(const chooser_t *chooser, trial_t *trial)
{
    const space_t *space = chooser->space;
    uint64_t position = trial->index / space->shard_count, first = FIRST_TRIALS * space->cell_count;

    trial->cell =
        (position < first ? position : (position - first) / chooser->visit) % space->cell_count;
    return position < first || space->cell_count == 1 || space->cells[trial->cell].loops ||
           (position - first) % chooser->visit < LAUNCHES_PER_VISIT;
}

static bool is_launch_due(const cell_t *cell, uint64_t position)
{
    bool has_threads = count_of(&cell->coverage.points, point_info(POINT_THREAD_CODE)->name);
    uint64_t period = has_threads ? THREADED_TRIALS_PER_LAUNCH : TRIALS_PER_LAUNCH;

    return has_threads && cell->reenters ? position % TRIALS_PER_RUN < LAUNCHES_IN_A_RUN
                                         : position % period == period - 1;
}

bool chooser_choose(chooser_t *chooser, trial_t *trial)
{
    const space_t *space = chooser->space;

    if (!choose_cell(chooser, trial)) {
        return false;
    }

    const cell_t *cell = &space->cells[trial->cell];
    progress_t *own = &chooser->cells[trial->cell];
    /* Shards divide the openings among them. */
    uint64_t opening = own->position * space->shard_count + space->shard - 1;
    uint64_t own_openings =
        (own->openings.count + space->shard_count - space->shard) / space->shard_count;
    choice_t choice = {.targets = &own->targets,
                       .position = own->position++ - own_openings,
                       .draw = {.cell = cell},
                       .dice = {hash_mix(hash_mix(0, space->seed), trial->index)},
                       .trial = trial};

    if (choice.targets->all.count == 0) {
        return false;
    }
    trial->schedule = schedule_copy(&cell->schedule);
    trial->schedule.seed = (int64_t)dice_below(&choice.dice, 1000000);
    if (opening < own->openings.count) {
        take_opening(&own->openings.items[opening], &own->targets, trial);
        return true;
    }
    trial->needs_launch =
        !chooser->may_loop || !cell->loops || is_launch_due(cell, choice.position);
    choice.draw.delay_budget = draw_delay_budget(&choice.dice, cell, trial->needs_launch);
    choice.draw.may_hold_long = trial->needs_launch;
    strategy_compose(&choice);
    return true;
}
