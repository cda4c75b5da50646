/* Controls are a sweep's runs with no fault. They show what a job reaches, and keep its own
 * failures from being blamed on a fault. */
#ifndef CHAOS_SWEEP_CONTROL_H
#define CHAOS_SWEEP_CONTROL_H

#include "runner/sweep/state.h"

/* Completes the cell, or ends the sweep. A failure that comes only now and then is a finding. */
void control_survey(sweep_t *sweep, size_t cell);

/* The signature with which the job fails with no fault now, or NULL. If it no longer passes at
 * all, the sweep ends. The caller frees it. */
char *control_again(sweep_t *sweep, size_t cell);

/* Does it fail in this way with no fault, in up to 20 runs? That is then a finding. */
bool control_shows(sweep_t *sweep, size_t cell, const char *signature);

/* Do its runs fail beside each other? From then on, trials run one at a time. */
bool control_collides(sweep_t *sweep, size_t cell);

#endif
