/* Decides from the ranks' pulses when a job has hung. */
#ifndef CHAOS_WATCH_DETECTOR_H
#define CHAOS_WATCH_DETECTOR_H

#include "runner/watch/pulse.h"

#define DEFAULT_QUIET_PERIOD (2 * SECOND)

typedef struct {
    uint64_t quiet_period;
    bool is_exact;     /* the user chose the period, so it is never stretched */
    bool awaits_heirs; /* a process that a fault has killed will be started again */
    bool is_hasty;     /* a hang that is proven need not last that long */
    bool is_in_suite;  /* another job of it, which we do not see, may be this one's peer */
    uint64_t fired, last_firing;
    uint64_t activity, last_activity, last_progress;
    uint64_t arrivals, last_arrival;
    bool measuring; /* the job is quiet enough for a closer look */
} detector_t;

detector_t detector_create(uint64_t chosen_period, uint64_t now);

/* Returns whether no rank can make progress. */
bool detector_update(detector_t *detector, const pulse_t *pulses, size_t count, uint64_t now);

#endif
