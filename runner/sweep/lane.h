/* A lane is a process with an executor of its own, so that trials can run side by side. It dies
 * with the sweep, and its job with it. */
#ifndef CHAOS_SWEEP_LANE_H
#define CHAOS_SWEEP_LANE_H

#include "runner/run/executor.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    FILE *requests, *results;
} lane_t;

/* The lane gets a copy of the executor, which must have no job alive. */
bool lane_start(lane_t *lane, const executor_t *executor, problem_t *problem);

/* One request at a time. */
void lane_send(lane_t *lane, const request_t *request);
/* Waits for its result, which the caller owns. NULL after a signal, or if the lane has died. */
result_t *lane_receive(lane_t *lane);

void lane_stop(lane_t *lane);

#endif
