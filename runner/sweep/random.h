/* Seeded random schedules. Broad ones come first; then it favours what is least
 * tried, and builds on schedules that reached something new. */
#ifndef CHAOS_SWEEP_RANDOM_H
#define CHAOS_SWEEP_RANDOM_H

#include "runner/sweep/search.h"

typedef struct chooser chooser_t;

chooser_t *chooser_create(space_t *space, bool may_loop);
void chooser_destroy(chooser_t *chooser);

/* Fills in the trial that has this index; false if its cell reaches no fault. */
bool chooser_choose(chooser_t *chooser, trial_t *trial);
void chooser_learn(chooser_t *chooser, const trial_t *trial, const json_t *result);

#endif
