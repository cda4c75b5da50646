/* Trials that disturb several call sites at once, on several ranks. */
#ifndef CHAOS_SWEEP_MIXES_H
#define CHAOS_SWEEP_MIXES_H

#include "runner/sweep/agenda.h"
#include "runner/sweep/draw.h"

/* The trials that showed an order of calls which no run had shown before. */
typedef struct {
    GHashTable *orders;
    LIST_OF(trial_t) trials;
    size_t added;
} corpus_t;

/* Returns whether the order is new. For a run with no fault, `trial` is NULL. */
bool corpus_learn(corpus_t *corpus, const trial_t *trial, int64_t order);
void corpus_clear(corpus_t *corpus);

/* Both fill in the cell and the schedule, and are false if they have nothing to go by. The first
 * draws pairs of neighbouring sites; the second adds some to half of a trial of the corpus. */
bool mix_pairs(const agenda_t *agenda, dice_t *dice, trial_t *trial);
bool mix_new_order(const agenda_t *agenda, const corpus_t *corpus, dice_t *dice, trial_t *trial);

#endif
