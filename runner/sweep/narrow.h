/* Narrows a failure of a suite to one of its jobs. */
#ifndef CHAOS_SWEEP_NARROW_H
#define CHAOS_SWEEP_NARROW_H

#include "runner/sweep/reducer.h"

/* Takes the job out of its suite if it behaves the same alone: it passes with no fault, and fails
 * alike with the faults. Otherwise the suite stays, and only that job gets the faults. */
void narrow_to_job(reducer_t *reducer);

#endif
