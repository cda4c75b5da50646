/* From a schedule to the plan that its ranks get, if this build can carry it out. */
#ifndef CHAOS_LAUNCH_PLANNING_H
#define CHAOS_LAUNCH_PLANNING_H

#include "runner/parse/schedule.h"

/* Why none of these points can be reached with the schedule's settings, or NULL. */
const char *points_why_unavailable(const point_set_t *points, const schedule_t *schedule);

/* The caller frees the plan. */
plan_t *schedule_plan(const schedule_t *schedule, problem_t *problem);

#endif
