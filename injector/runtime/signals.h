/* The one owner of signal handlers and masks in a rank.
 *
 * It catches the fatal signals that the program leaves to their default. It also keeps the signals
 * of our traps and of watched memory: no thread can block one or replace its handler, through any
 * call of glibc's. The program still reads back the mask and the handler that it gave, and that
 * handler gets each such signal that is not ours. */
#ifndef CHAOS_RUNTIME_SIGNALS_H
#define CHAOS_RUNTIME_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Once, as the rank attaches. The process dies of the signal when `on_fatal` returns. */
void signals_catch_fatal(void (*on_fatal)(int number));

/* Before any thread starts, if traps may be set later. */
void signals_reserve(int number);

/* A taker returns whether it has dealt with the signal. Only a signal's first taker counts. */
typedef bool signal_taker_t(const siginfo_t *information, ucontext_t *context);
void signals_take_over(int number, signal_taker_t *taker);

/* From then on every handler runs on the alternate stack, between these two. The second gets what
 * the first gave. It comes before any thread starts, and before any taker. */
typedef struct {
    unsigned (*enter)(void);
    void (*leave)(unsigned state);
} signal_relay_t;
void signals_relay(const signal_relay_t *hooks);

/* For the wrappers in injector/process/masks.c. The first gives `mask` itself, which may be NULL,
 * or a copy in `room` without the reserved signals. The second is for a thread that glibc has
 * started. */
const sigset_t *signals_allowing_traps(const sigset_t *mask, sigset_t *room);
void signals_unblock_traps(void);

#endif
