/* Narrows a failure under `preempt` to a pause at one place. */
#ifndef CHAOS_SWEEP_LOCALISE_H
#define CHAOS_SWEEP_LOCALISE_H

#include "runner/sweep/reducer.h"

/* Does nothing unless the current schedule has that fault. */
void localise_preemption(reducer_t *reducer);

#endif
