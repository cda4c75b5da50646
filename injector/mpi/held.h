/* One-sided operations that a module keeps from MPI until their synchronisation, as a library's
 * queue would. Any thread may call these. */
#ifndef CHAOS_MPI_HELD_H
#define CHAOS_MPI_HELD_H

#include "injector/mpi/module.h"

/* It guards every window_t, and may be taken again by its holder. It is held while queued
 * operations go to MPI, so that no other thread's flush can pass them, but never around a call of
 * the program's: the races between those are what we look for. */
void windows_lock(void);
void windows_unlock(void);

/* Does this put, accumulate or get move nothing, or will MPI refuse it? */
bool held_is_void(const mpi_call_t *call);

/* Why any other cannot be queued, or NULL. */
const char *held_objection(const operation_t *operation, const mpi_call_t *call);

/* Queues it in place of making it. An update brings the copy of its data, which is taken over.
 * A full queue issues its oldest operation, as a library's does. */
void held_add(const operation_t *operation, mpi_call_t *call, const shadow_t *copy);

/* Issues those that a synchronisation completes. */
void held_issue(const scope_t *scope);

/* After that synchronisation, and under the lock: frees those that were issued up to this access.
 */
void held_release(const scope_t *scope, uint64_t horizon);

/* Before an accumulate that is not queued, since those to one target keep their order. */
void held_issue_accumulates(object_t *window, int target);

#endif
