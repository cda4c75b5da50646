/* Makes this process a watched rank: maps its record and the board, and arms its plan. It is
 * the one place that ties the runtime to the UCX layer. Any thread may call it. */
#ifndef CHAOS_PROCESS_ATTACH_H
#define CHAOS_PROCESS_ATTACH_H

#include "protocol/plan.h"

/* As the library loads. Returns the plan, which lasts for good; NULL if this is no rank. */
const plan_t *attach_prepare(void);
/* A copy of the plan that attach_prepare() will give. NULL once that has run, or this has. */
plan_t *attach_peek_at_plan(void);

/* Arms the plan that the runner has left for the next round. One thread only. */
bool attach_next_plan(void);

/* Is this a rank that its launcher started itself, in a job that stays alive for further plans? */
bool attach_may_reenter(void);

#endif
