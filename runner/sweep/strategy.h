/* Strategies fill a trial of the random search with faults. Each is a row of one table. */
#ifndef CHAOS_SWEEP_STRATEGY_H
#define CHAOS_SWEEP_STRATEGY_H

#include "runner/sweep/targets.h"
#include "runner/sweep/trial.h"

/* One trial in the making. */
typedef struct {
    targets_t *targets;
    uint64_t position; /* how many its cell has had */
    draw_t draw;
    dice_t dice;
    trial_t *trial;
} choice_t;

void strategy_compose(choice_t *choice);

#endif
