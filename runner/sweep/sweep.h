/* Runs a sweep: the controls, the search, and the work on its findings. */
#ifndef CHAOS_SWEEP_SWEEP_H
#define CHAOS_SWEEP_SWEEP_H

#include "runner/run/executor.h"
#include "runner/sweep/space.h"
#include "runner/sweep/store.h"

typedef struct {
    uint64_t budget;      /* for this call's search; 0 for none */
    bool ends_first_pass; /* even past the budget */
    uint64_t trials;      /* in all, with those already stored; 0 for no limit */
    size_t lanes;         /* 0: as the cores allow */
    bool stops_at_first, may_loop, shrinks, shows_progress, tells_findings;
} sweep_limits_t;

/* What it finds goes to the store. It completes `outcome`, which says what to ignore, and stores
 * that too. Each lane gets a copy of the executor. */
void sweep_run(space_t *space, store_t *store, const sweep_limits_t *limits,
               const executor_t *executor, outcome_t *outcome);

#endif
