/* One schedule that a sweep tries. */
#ifndef CHAOS_SWEEP_TRIAL_H
#define CHAOS_SWEEP_TRIAL_H

#include "runner/parse/schedule.h"

/* The indices of trials at UCX's points start at 0 for launches, and here for rounds. Those that
 * aim at call sites come last. */
#define FIRST_ROUND (UINT64_C(1) << 40)
#define FIRST_AIMED (UINT64_C(1) << 41)

static inline bool trial_is_aimed(uint64_t index)
{
    return index >= FIRST_AIMED;
}

typedef struct {
    uint64_t index; /* the same for this trial in every shard and resumption */
    size_t cell;
    schedule_t schedule;
    size_t strategy; /* its row in search.c */
    bool is_of_first_pass;
    bool needs_launch; /* it cannot be one more round of a running job */
} trial_t;

#endif
