/* Runs a sweep: the controls, the search, and the work on its findings. */
#ifndef CHAOS_SWEEP_SWEEP_H
#define CHAOS_SWEEP_SWEEP_H

#include "runner/sweep/space.h"
#include "runner/sweep/store.h"

typedef struct {
    uint64_t budget; /* of this call; 0 for none */
    uint64_t trials; /* in all, with those already stored; 0 for no limit */
    size_t lanes;    /* 0: as the cores allow */
    bool stops_at_first, may_loop, shrinks, skips_gdb, shows_progress;
} sweep_limits_t;

typedef enum { SWEEP_DONE, SWEEP_CONTROL_FAILED, SWEEP_BROKE } sweep_end_t;

/* Unless it is done, `problem` says why. What it found is in the store. */
sweep_end_t sweep_run(space_t *space, store_t *store, const sweep_limits_t *limits,
                      problem_t *problem);

#endif
