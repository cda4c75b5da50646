/* The failures that a sweep aims at the steps of a job that must recover, or whose processes are
 * started with no launcher. */
#ifndef CHAOS_SWEEP_STRIKES_H
#define CHAOS_SWEEP_STRIKES_H

#include "runner/sweep/space.h"
#include "runner/sweep/task.h"

void strikes_plan(const space_t *space, size_t cell, tasks_t *tasks);

#endif
