/* What the guard must know of a system call that it has diverted. */
#ifndef CHAOS_WATCH_SYSTEM_CALLS_H
#define CHAOS_WATCH_SYSTEM_CALLS_H

#include <stdbool.h>
#include <ucontext.h>

/* Does it need the thread's own stack or registers, or may it not return? */
bool system_call_needs_own_context(long number, const ucontext_t *context);

/* Is it a wait that loses nothing if it fails at a closed page, and is then made again? */
bool system_call_only_waits(long number);

/* Does the kernel go on using the program's memory after it has returned? */
bool system_call_outlasts_itself(long number);

#endif
