/* Picks the culprits among ranks that wait for each other. */
#ifndef CHAOS_DIAGNOSE_CYCLES_H
#define CHAOS_DIAGNOSE_CYCLES_H

#include "runner/diagnose/blame.h"

/* Sets the causes of the ranks in each stuck component of the wait-for graph. */
void blame_cycles(blame_t *blame);

/* The rank's first wait for this, or NULL. */
const wait_t *find_wait(const waits_t *waits, int32_t rank, awaiting_t awaiting);

bool keeps_lock(const blame_t *blame, int32_t rank);

#endif
