/* Denies a thread of the program the watched pages while it is outside MPI. A load or store there
 * raises SIGSEGV, is judged, and then runs as one step with all rights.
 *
 * The kernel would refuse such a page to a system call. So a guarded thread's system calls raise
 * SIGSYS, and are made by the handler, as are the program's own handlers, with all rights. Each of
 * these functions is about the calling thread. */
#ifndef CHAOS_WATCH_GUARD_H
#define CHAOS_WATCH_GUARD_H

#include "protocol/plan.h"

#include <stdbool.h>
#include <stdint.h>

/* Before any thread starts. False if the machine lacks that means, keys or pages, or cannot divert
 * system calls. */
bool guard_start(watch_means_t means);

/* The first thing that a new thread does with all rights. */
void guard_begin_thread(void);

/* Before a page is denied, since the thread's control block may lie on it. */
void guard_prepare(void);

/* Gives all rights, as for a call of MPI. Returns whether the thread was outside one. */
bool guard_lift(void);

/* When that call, which was made at `site`, has ended. A site of 0 keeps the allowance of traps. */
void guard_restore(uint64_t site);

/* It rises whenever a thread goes back to the program unguarded, for lack of traps or time. */
uint64_t guard_lapses(void);

#endif
