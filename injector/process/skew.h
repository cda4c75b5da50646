/* With CHAOS_SKEW_CLOCK set, the program's clock jumps ahead at each reading, so that --compare can
 * see which of its output is times. MPI, UCX and the injector keep the true one. */
#ifndef CHAOS_INJECTOR_PROCESS_SKEW_H
#define CHAOS_INJECTOR_PROCESS_SKEW_H

#include "injector/runtime/symbols.h"

#include <stdint.h>

/* Written only as the library loads. */
extern INTERNAL bool skew_is_on;

/* `seed` is the variable's value, or NULL. Each seed gives other jumps. */
void skew_start(const char *seed);

/* The nanoseconds to add to a reading by this caller. */
uint64_t skew_for(const void *caller);

#endif
