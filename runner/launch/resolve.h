/* Settles all that a schedule leaves open, and refuses what cannot run. */
#ifndef CHAOS_LAUNCH_RESOLVE_H
#define CHAOS_LAUNCH_RESOLVE_H

#include "runner/parse/schedule.h"

/* Afterwards `np` is still UNSET only where the user's own launcher line does
 * not give it. Resolving twice changes nothing. */
bool schedule_resolve(schedule_t *schedule, problem_t *problem);

#endif
