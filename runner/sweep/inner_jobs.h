/* A sweep of a suite runs it once, and spends its trials on the jobs that it started. */
#ifndef CHAOS_SWEEP_INNER_JOBS_H
#define CHAOS_SWEEP_INNER_JOBS_H

#include "runner/sweep/state.h"

/* Puts those jobs in place of the space's cells, or ends the sweep. */
void inner_jobs_find(sweep_t *sweep, const executor_t *model);

#endif
