/* Settles all that a schedule leaves open, and refuses what cannot run. */
#ifndef CHAOS_LAUNCH_RESOLVE_H
#define CHAOS_LAUNCH_RESOLVE_H

#include "runner/parse/schedule.h"

/* Afterwards `np` is still UNSET only where the user's own launcher line does
 * not give it. Resolving twice changes nothing. */
bool schedule_resolve(schedule_t *schedule, problem_t *problem);

/* Is the job the user's own mpirun or srun line? */
bool schedule_has_own_launcher(const schedule_t *schedule);

/* The launcher's name, as it is looked up on PATH. */
const char *schedule_launcher(const schedule_t *schedule);

/* Might ranks start on other hosts? */
bool schedule_leaves_host(const schedule_t *schedule);

/* The caller frees the plan. */
plan_t *schedule_plan(const schedule_t *schedule, problem_t *problem);

/* A safe estimate of the memory that this many ranks need on one host. */
uint64_t memory_needed(int np);
uint64_t memory_available(void);

#endif
