/* The candidates that shrinking tries. */
#ifndef CHAOS_SWEEP_REDUCE_H
#define CHAOS_SWEEP_REDUCE_H

#include "runner/sweep/reducer.h"

/* Drops the faults that never fired, and narrows a preemption to one place. */
void reduce_to_what_acted(reducer_t *reducer);

/* Fewer faults, then fewer ranks, then narrower triggers. */
void reduce_all(reducer_t *reducer);

/* Fires at every hit, and each delay `factor` times as long, within a bound on
 * the whole. Failures keep their triggers, which choose the moment. */
void reduce_strengthen(schedule_t *schedule, uint64_t factor);

/* A rare failure may become a sure one when all the delay goes to one point.
 * Any hold-up of a link can also be tried in its plainest form, back-pressure. */
bool reduce_concentrate(reducer_t *reducer);

#endif
