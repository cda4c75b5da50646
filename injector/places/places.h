/* The points that at= makes: traps in the program and in its libraries, also those loaded later. */
#ifndef CHAOS_INJECTOR_PLACES_PLACES_H
#define CHAOS_INJECTOR_PLACES_PLACES_H

#include "injector/places/trap.h"
#include "protocol/plan.h"

/* As the library loads.  A place that comes before any MPI call makes the process a rank.
 */
void places_start(const plan_t *plan);
/* Says in the record which places have been found. */
void places_publish(void);

/* Both take a loaded library by a function that it exports. The first puts a trap on each answer
 * that lies in a function whose name starts with `within`. The second gives the offset of
 * STRUCT.MEMBER, or -1. */
void places_trap_in(const char *library, question_kind_t kind, const char *text, const char *within,
                    trap_use_t use);
int64_t places_member(const char *library, const char *member);

/* Can no SPEC act at the point any more, so that its trap should go? */
bool places_is_spent(point_t point);

#endif
