/* The one owner of signal handlers and masks in a rank.
 *
 * It catches the fatal signals that the program leaves to their default. While traps may be set, it
 * also keeps SIGILL for them: no thread can block that signal or replace its handler, through any
 * call of glibc's. The program still reads back the mask and the handler that it gave, and that
 * handler gets each SIGILL that is no trap. */
#ifndef CHAOS_RUNTIME_SIGNALS_H
#define CHAOS_RUNTIME_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Once, as the rank attaches. The process dies of the signal when `on_fatal` returns. */
void signals_catch_fatal(void (*on_fatal)(int number));

/* Before any thread starts, if traps may be set later. */
void signals_reserve(void);

/* `is_trap` returns whether it has dealt with the signal. Only the first call counts. */
void signals_take_over(bool (*is_trap)(ucontext_t *context));

/* For the wrappers in injector/process/masks.c. The first gives `mask` itself, which may be NULL,
 * or a copy in `room` without SIGILL. The second is for a thread that glibc has started. */
const sigset_t *signals_allowing_traps(const sigset_t *mask, sigset_t *room);
void signals_unblock_traps(void);

#endif
