/* From a sweep's tasks to its coverage, as a user reads it. */
#ifndef CHAOS_SWEEP_SITE_ROWS_H
#define CHAOS_SWEEP_SITE_ROWS_H

#include "runner/sweep/agenda.h"

/* A row for each site that has a task. The caller clears it with its schema. */
site_coverage_t site_rows_find(const agenda_t *agenda);

/* What the first pass has given up, or could not watch. */
void site_rows_add_doubts(const agenda_t *agenda, strings_t *doubts);

#endif
