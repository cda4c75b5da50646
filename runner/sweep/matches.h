/* Wildcards: from the matches of one run, the SPECs that repeat them or force others. */
#ifndef CHAOS_SWEEP_MATCHES_H
#define CHAOS_SWEEP_MATCHES_H

#include "runner/sweep/task.h"

/* Adds a task for each other sender whose message was there when a wildcard was steered. Those of
 * the first pass give each sender of each site a turn, the one that has run ahead first. */
void matches_plan_others(const cell_t *cell, size_t index, const coverage_t *run, tasks_t *tasks);

/* Replaces the steer_wildcard SPECs with ones that name each match of the run. False if there are
 * none, or too many for a schedule that can be read. */
bool matches_pin(schedule_t *schedule, const coverage_t *run);

#endif
