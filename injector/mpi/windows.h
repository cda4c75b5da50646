/* Notes for the watcher which locks a rank holds, and whether it repeats an atomic that changes
 * nothing, which is a way to wait. epochs.h has the modules' side of windows. Any thread may call
 * these. */
#ifndef CHAOS_MPI_WINDOWS_H
#define CHAOS_MPI_WINDOWS_H

#include "injector/mpi/call.h"

/* For a call of kind LOCK, RMA or FLUSH. It gives the thread's entry, or NULL inside another call.
 */
thread_entry_t *windows_enter(const mpi_call_t *call);
void windows_leave(const mpi_call_t *call, thread_entry_t *entry);
/* After a fence or a free, which complete any fetch. */
void windows_end_epoch(void);

/* Puts `fresh` in place of `old` in the record's table of locks. All zeros is a free entry. */
void windows_replace_lock(lock_entry_t old, lock_entry_t fresh);

#endif
