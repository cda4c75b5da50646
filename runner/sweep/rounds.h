/* Decides whether a cell's trials can be rounds of one live job. */
#ifndef CHAOS_SWEEP_ROUNDS_H
#define CHAOS_SWEEP_ROUNDS_H

#include "runner/sweep/state.h"

/* `launch` is the result of a fresh launch with no fault. Where main() cannot be entered again, a
 * note says why. */
void rounds_survey(sweep_t *sweep, size_t cell, const result_t *launch);

/* Does the later run make every kind of MPI call that the launch made? */
bool rounds_make_same_calls(const result_t *launch, const result_t *later);

/* After a round has failed and no launch has: do rounds also fail with no fault? From then on, each
 * of the cell's trials is a launch. */
bool rounds_are_to_blame(sweep_t *sweep, size_t cell);

#endif
