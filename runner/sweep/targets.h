/* What the random search aims at in one cell, and how often it has. */
#ifndef CHAOS_SWEEP_TARGETS_H
#define CHAOS_SWEEP_TARGETS_H

#include "runner/sweep/draw.h"

/* One fault, aimed at all its points, or at one point or pool. */
typedef struct {
    size_t fault;  /* in the space */
    point_t point; /* POINT_NONE: not narrowed to one */
    const char *pool;
    bool is_legal, is_broad, is_in_loop;
    uint64_t weight, tries, long_tries;
} target_t;

typedef struct {
    const space_t *space;
    LIST_OF(target_t) all;
    uint64_t *fault_tries; /* by fault of the space */
} targets_t;

typedef struct {
    bool legal, broad, in_loop;
} wanted_t;

targets_t targets_find(const space_t *space, const cell_t *cell);
void targets_clear(targets_t *targets);
spec_words_t target_words(const targets_t *targets, const target_t *target);
bool target_suits(const target_t *target, wanted_t wanted);

/* Of a few faults drawn by weight, the least tried; then the least tried of its targets. A broad
 * one is simply drawn. NULL if none suits. */
target_t *targets_pick(targets_t *targets, dice_t *dice, wanted_t wanted);
/* The first broad one whose fault has not been tried, or NULL. */
target_t *targets_untried(targets_t *targets);

/* Is this fault of the space ever drawn? */
bool targets_may_have(const space_t *space, size_t fault);

#endif
