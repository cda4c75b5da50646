/* until=quiet. The watcher says when no rank can move, and lets one of those that wait for this go
 * on. Any thread may call these. */
#ifndef CHAOS_INJECTOR_RUNTIME_QUIET_H
#define CHAOS_INJECTOR_RUNTIME_QUIET_H

#include <stdbool.h>
#include <stdint.h>

/* Tells the watcher that this rank waits, for `at_most`. Returns a ticket, which is never 0. */
uint64_t quiet_await(uint64_t at_most);
/* Has this rank been let go since the ticket was given? */
bool quiet_has_come(uint64_t ticket);

/* For a wait that has ended in another way. */
void quiet_withdraw(void);

/* Ranks that spin outside MPI never look quiet. So that such a job still ends, each hold of a
 * thread that runs out halves the later ones. The first gives the limit for a SPEC's `for`. */
uint64_t quiet_limit(uint64_t duration);
void quiet_note_miss(void);

#endif
