/* The points that at= makes: traps in the program and in its libraries, also those loaded later. */
#ifndef CHAOS_INJECTOR_PLACES_PLACES_H
#define CHAOS_INJECTOR_PLACES_PLACES_H

#include "injector/places/trap.h"
#include "protocol/plan.h"

/* As the library loads. `attach` makes the process a rank, should a place come before any MPI call.
 */
void places_start(const plan_t *plan, bool (*attach)(void));
/* Says in the record which places have been found. */
void places_publish(void);

/* Puts a trap on a function that a loaded library exports. */
void places_trap_function(const char *name, trap_use_t use);

#endif
