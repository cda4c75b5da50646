/* Chooses trials, and learns from how they went. */
#ifndef CHAOS_SWEEP_SEARCH_H
#define CHAOS_SWEEP_SEARCH_H

#include "runner/sweep/space.h"

typedef struct {
    uint64_t index; /* the same for this trial in every shard and resumption */
    size_t cell;
    schedule_t schedule;
    bool needs_launch; /* it cannot be one more turn of a running job */
    bool pauses_long;  /* such trials have their own share, and use up no fault's time */
} trial_t;

typedef struct search search_t;

search_t *search_create(space_t *space, bool may_loop);
void search_destroy(search_t *search);

/* False when there is nothing left to try. The caller clears the schedule. */
bool search_next(search_t *search, trial_t *trial);

/* `entry` is the trial's line in the log, from this sweep or the one that it
 * resumes. `result` and `trial` are NULL for the latter. */
void search_learn(search_t *search, const json_t *entry, const trial_t *trial,
                  const json_t *result);

#endif
