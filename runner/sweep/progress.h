/* How long a sweep will take, and what it tells its user about that on standard error. */
#ifndef CHAOS_SWEEP_PROGRESS_H
#define CHAOS_SWEEP_PROGRESS_H

#include "runner/sweep/state.h"

/* From the start of the command, were it to run so many more launches. */
double progress_seconds_for(const sweep_t *sweep, uint64_t launches);

/* Once the controls have run. */
void progress_announce(const sweep_t *sweep);

/* Rewrites the line on a terminal. */
void progress_show(sweep_t *sweep);

#endif
