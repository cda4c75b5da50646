/* Keeps SIGILL for the traps. The program's own disposition is remembered and honoured for any
 * other SIGILL, and no thread can block the signal. */
#ifndef CHAOS_INJECTOR_PLACES_SIGNALS_H
#define CHAOS_INJECTOR_PLACES_SIGNALS_H

#include <stdbool.h>
#include <ucontext.h>

/* Before any thread starts, if traps may be set later. */
void signals_reserve(void);
/* `is_trap` returns whether it has dealt with the signal. Only the first call counts. */
void signals_take_over(bool (*is_trap)(ucontext_t *context));
#endif
