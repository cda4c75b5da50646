/* Which disturbances a cell's call sites get. Each is a row of one table. */
#ifndef CHAOS_SWEEP_DISTURBANCES_H
#define CHAOS_SWEEP_DISTURBANCES_H

#include "runner/sweep/task.h"

/* Adds the tasks of every stage that fall to this shard. It
 * uses only faults of the space to which the user gave no keys. */
void disturbances_plan(const space_t *space, size_t cell, tasks_t *tasks);

bool site_is_in_shard(const space_t *space, const call_site_t *site);

/* FAULT:site=ID:until=quiet, with a limit that suits the cell. */
spec_words_t disturbance_until_quiet(const cell_t *cell, const char *fault, const char *site);

#endif
