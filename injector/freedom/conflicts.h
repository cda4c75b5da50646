/* Finds one-sided accesses that conflict: two that overlap at their target, of which one writes and
 * one is not atomic. They must be of one fence's epoch, or else both be unsynchronised at one
 * moment, so no ordering by the program can have come between. Each rank's latest accesses are on
 * its host's board. The caller lets one thread in at a time. */
#ifndef CHAOS_INJECTOR_FREEDOM_CONFLICTS_H
#define CHAOS_INJECTOR_FREEDOM_CONFLICTS_H

#include "injector/freedom/common.h"

/* After the call that made a window, on all its members. */
void conflicts_add_window(const mpi_call_t *call);
/* After a call that opens or closes an epoch. */
void conflicts_note_epoch(const mpi_call_t *call);

/* Returns a mark for conflicts_settle(), or NULL if the access is not followed. */
access_t *conflicts_add(const mpi_call_t *call, uint32_t *version);
/* Before it is synchronised. Does nothing if the mark has since gone to another access. */
void conflicts_settle(access_t *mark, uint32_t version);

#endif
