/* The way down from a failing schedule: each step is one that was seen to fail
 * with the same signature. */
#ifndef CHAOS_SWEEP_REDUCER_H
#define CHAOS_SWEEP_REDUCER_H

#include "runner/sweep/shrink.h"

typedef struct {
    shrink_t *shrink;
    schedule_t *steps; /* each smaller than the one before; the last is current */
    size_t step_count;
    result_t *last_failure;
    double run_seconds;
    bool is_reliable; /* the current step has failed in every run */
    bool is_trusting; /* one failure makes a step */
    bool uses_rounds; /* a job that has passed stays up for the next try */
} reducer_t;

const schedule_t *reducer_current(const reducer_t *reducer);
bool reducer_has_time(const reducer_t *reducer);

/* A fresh launch. The caller owns the result. */
result_t *reducer_launch(reducer_t *reducer, const schedule_t *schedule);

/* Takes to rounds if the current step fails in a later one too, and returns whether it does. */
bool reducer_enter_rounds(reducer_t *reducer);

bool reducer_fails_once(reducer_t *reducer, const schedule_t *schedule);
bool reducer_fails_every_time(reducer_t *reducer, const schedule_t *schedule);

/* Is it a valid schedule, and another than the current one? */
bool reducer_can_take(const reducer_t *reducer, const schedule_t *candidate);
void reducer_take(reducer_t *reducer, const schedule_t *candidate);
/* Forgets all but the first `count` steps. */
void reducer_go_back(reducer_t *reducer, size_t count);

/* Takes the candidate if it fails every time. */
bool reducer_try(reducer_t *reducer, const schedule_t *candidate);

/* Runs it at length, and leaves the count in the shrink's `runs` and `reproduced`. */
void reducer_rate(reducer_t *reducer, const schedule_t *schedule, bool stops_at_miss);

#endif
