/* Finds which of a failed trial's many faults made it fail, and at which call site. */
#ifndef CHAOS_SWEEP_CAUSE_H
#define CHAOS_SWEEP_CAUSE_H

#include "runner/sweep/state.h"

/* A bad end that is being looked into. */
typedef struct {
    sweep_t *sweep;
    const trial_t *trial;
    const result_t *result;
    schedule_t schedule; /* as it is saved */
    trial_entry_t *entry;
    const call_site_t *cause; /* whose disturbance alone brings it about; else NULL */
    bool is_isolated;         /* a part of its schedule has failed too */
} suspect_t;

/* Leaves only those faults in the suspect's schedule, and sets its cause and what its line of the
 * log spares. Gives their result, which the caller owns; NULL if the failure does not come again.
 */
result_t *cause_find(suspect_t *suspect);

/* The finding of the job's failures with no fault that have this result's signature, or NULL. */
finding_t *cause_own_failure(const sweep_t *sweep, const result_t *result);

#endif
