/* Seeded random trials. They follow from the seed and from what the runs with no fault reached,
 * and never from how a trial went or how long it took. */
#ifndef CHAOS_SWEEP_RANDOM_H
#define CHAOS_SWEEP_RANDOM_H

#include "runner/sweep/space.h"
#include "runner/sweep/trial.h"

typedef struct chooser chooser_t;

/* It gives either launches, or rounds of the cells that have them.
 */
chooser_t *chooser_create(const space_t *space, bool gives_rounds);
void chooser_destroy(chooser_t *chooser);

/* Fills in the trial that has this index; false if its cell reaches no fault. Indices must rise. */
bool chooser_choose(chooser_t *chooser, trial_t *trial);

#endif
