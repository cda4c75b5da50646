/* Draws one SPEC's filters, triggers and times at random. */
#ifndef CHAOS_SWEEP_DRAW_H
#define CHAOS_SWEEP_DRAW_H

#include "protocol/hash.h"
#include "runner/sweep/space.h"

typedef struct {
    uint64_t state;
} dice_t;

static inline uint64_t dice_below(dice_t *dice, uint64_t limit)
{
    dice->state = hash_mix(dice->state, 1);
    return limit ? dice->state % limit : 0;
}

static inline bool dice_chance(dice_t *dice, unsigned percent)
{
    return dice_below(dice, 100) < percent;
}

/* From `low` to `high`, each power of two about as likely as another. */
uint64_t dice_spread(dice_t *dice, uint64_t low, uint64_t high);

typedef struct {
    const cell_t *cell;
    uint64_t delay_budget; /* the most that one SPEC may hold up one rank */
    uint64_t attempt;      /* how often this very target has been tried */
    bool wants_long;       /* a few long delays, rather than many short ones */
    bool may_hold_long;    /* until=quiet, which takes longer than a round of a loop */
} draw_t;

/* Keys that `words` has already are kept. */
void draw_spec(dice_t *dice, const draw_t *draw, spec_words_t *words);

/* Clogs a few of the cell's links at about the same time, each for its own
 * time, so that they open again in another order. */
void draw_clogs(dice_t *dice, const draw_t *draw, const spec_words_t *words, schedule_t *schedule);

#endif
