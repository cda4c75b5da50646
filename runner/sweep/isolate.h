/* Splits a failing schedule of many SPECs, to find the few that its failure needs. */
#ifndef CHAOS_SWEEP_ISOLATE_H
#define CHAOS_SWEEP_ISOLATE_H

#include "runner/model/result.h"
#include "runner/parse/schedule.h"

typedef struct {
    /* Runs a candidate. Gives its result if it fails in the way that is sought, and else NULL. */
    result_t *(*try)(void *context, const schedule_t *candidate);
    void *context;
    unsigned most_runs;
} isolation_t;

/* Leaves those SPECs in the schedule, the likeliest cause first, and gives their result, which the
 * caller owns. With NULL the failure did not come again, and the schedule is as it was. */
result_t *isolate_cause(isolation_t isolation, schedule_t *schedule, const result_t *failure);

#endif
