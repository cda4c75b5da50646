/* A lane is a process that runs one trial at a time, and keeps a looping job
 * alive between them. It dies with the sweep, and its job with it. */
#ifndef CHAOS_SWEEP_LANE_H
#define CHAOS_SWEEP_LANE_H

#include "runner/run/session.h"
#include "runner/sweep/search.h"

typedef struct {
    pid_t pid;
    FILE *requests, *results;
    bool is_busy;
    trial_t trial; /* the one that it is busy with */
} lane_t;

/* `scratch` is a directory of the lane's own, which it makes and removes. */
bool lane_start(lane_t *lane, const char *scratch, size_t lane_count, problem_t *problem);

/* Takes the trial over. With `directory`, it is a full run that is saved there. */
void lane_submit(lane_t *lane, trial_t trial, const char *directory, bool skips_gdb);

/* Waits for the result; NULL if the lane has died. */
json_t *lane_collect(lane_t *lane);

void lane_stop(lane_t *lane);

#endif
