/* Decides what a trial's bad end means: a finding, a doubt, or nothing. */
#ifndef CHAOS_SWEEP_CONFIRM_H
#define CHAOS_SWEEP_CONFIRM_H

#include "runner/sweep/state.h"

/* Stores any finding, and puts the decision in the trial's line of the log. `had_company` says
 * that other trials may have run beside it. */
void confirm_bad_end(sweep_t *sweep, const trial_t *trial, const result_t *result, bool had_company,
                     trial_entry_t *entry);

#endif
