/* The way down from a failing schedule: each step is one that was seen to fail
 * with the same signature. */
#ifndef CHAOS_SWEEP_DESCENT_H
#define CHAOS_SWEEP_DESCENT_H

#include "runner/sweep/shrink.h"

typedef struct {
    shrink_t *shrink;
    schedule_t *steps; /* each smaller than the one before; the last is current */
    size_t step_count;
    json_t *last_failure;
    double run_seconds;
    bool is_reliable; /* the current step has failed in every run */
} descent_t;

const schedule_t *descent_current(const descent_t *descent);
bool descent_has_time(const descent_t *descent);

/* The caller owns the result. */
json_t *descent_launch(descent_t *descent, const schedule_t *schedule, bool survey);

bool descent_fails_once(descent_t *descent, const schedule_t *schedule);
bool descent_fails_every_time(descent_t *descent, const schedule_t *schedule);

/* Is it a valid schedule, and another than the current one? */
bool descent_can_take(const descent_t *descent, const schedule_t *candidate);
void descent_take(descent_t *descent, const schedule_t *candidate);

/* Takes the candidate if it fails every time. */
bool descent_try(descent_t *descent, const schedule_t *candidate);

/* Runs it at length, and leaves the count in the shrink's `runs` and `reproduced`. */
void descent_rate(descent_t *descent, const schedule_t *schedule, bool stops_at_miss);

#endif
