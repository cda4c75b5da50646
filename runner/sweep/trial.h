/* One schedule that a sweep tries. */
#ifndef CHAOS_SWEEP_TRIAL_H
#define CHAOS_SWEEP_TRIAL_H

#include "runner/parse/schedule.h"

typedef struct {
    uint64_t index; /* the same for this trial in every shard and resumption */
    size_t cell;
    schedule_t schedule;
    bool needs_launch; /* it cannot be one more round of a running job */
} trial_t;

#endif
