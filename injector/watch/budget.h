/* How much time the watching may take. A rank starts with some, and earns more as the job runs.
 * Each site gets a little in any case, so that a busy one cannot hide the others. Any thread may
 * call these, also in a signal handler. */
#ifndef CHAOS_WATCH_BUDGET_H
#define CHAOS_WATCH_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

void budget_spend(uint64_t time);
void budget_spend_trap(void);
bool budget_is_overdrawn(void);

/* May a buffer of the call at this site be watched now? */
bool budget_affords_buffer(uint64_t site);

/* How many traps a thread may take after the call at this site, or with 0 after none. */
uint32_t budget_grant_traps(uint64_t site);

#endif
