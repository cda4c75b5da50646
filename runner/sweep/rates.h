/* Whether a schedule makes a job fail more often than it does by itself. */
#ifndef CHAOS_SWEEP_RATES_H
#define CHAOS_SWEEP_RATES_H

#include <stdbool.h>
#include <stdint.h>

/* By Fisher's exact test, one-sided, at 2%. */
bool rate_is_raised(int32_t failures, int32_t runs, int32_t control_failures, int32_t control_runs);

/* How many failures in a row have at most this chance at the control's rate. */
int32_t rate_runs_needed(int32_t control_failures, int32_t control_runs, double chance);

#endif
