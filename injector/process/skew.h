/* The program's clocks. MPI, UCX and the injector keep the true ones. Each reading is a site, where
 * clock_skew may move the clocks on. With CHAOS_SKEW_CLOCK set they jump at every reading, so that
 * --compare can see which of the output is times. */
#ifndef CHAOS_PROCESS_SKEW_H
#define CHAOS_PROCESS_SKEW_H

#include "injector/runtime/symbols.h"
#include "protocol/plan.h"

/* Written only as the library loads. */
extern INTERNAL bool skew_is_on;

/* `seed` is the variable's value, or NULL. Each seed gives other jumps. */
void skew_start(const plan_t *plan, const char *seed);
/* The nanoseconds to add to a reading by this caller. `call` is a constant. */
uint64_t skew_for(const void *caller, const char *call);

#endif
