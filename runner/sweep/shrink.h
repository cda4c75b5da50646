/* Makes a failing schedule smaller while it keeps failing in the same way:
 * fewer faults, fewer ranks, narrower triggers. Only fresh launches give its rate. */
#ifndef CHAOS_SWEEP_SHRINK_H
#define CHAOS_SWEEP_SHRINK_H

#include "runner/run/executor.h"

typedef enum {
    SHRINK_FREELY, /* back-pressure may stand in for the faults that were found */
    SHRINK_SAME_FAULTS,
    SHRINK_NOT, /* only measure how often it fails */
} shrink_manner_t;

typedef struct {
    executor_t *executor;
    uint64_t deadline; /* after it, only the rate is still measured */
    shrink_manner_t manner;
    bool may_loop;   /* the job has been shown to run soundly in rounds */
    char *signature; /* NULL: that of the first failure, which is put here */
    unsigned runs, reproduced, launches;
} shrink_t;

/* Replaces the schedule with the smallest reliable one. False if it never fails. */
bool shrink_schedule(shrink_t *shrink, schedule_t *schedule);

/* Runs it in full, in a new directory under `parent`, until it fails with this signature or a few
 * tries are spent. Gives the failing result, which the caller owns, or NULL. */
result_t *shrink_demonstrate(executor_t *executor, const schedule_t *schedule,
                             const char *signature, const char *parent);

#endif
