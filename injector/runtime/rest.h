/* Every way in which the injector makes a thread stand still. Stack reports
 * cut off the frames of functions named rest_*. */
#ifndef CHAOS_RUNTIME_REST_H
#define CHAOS_RUNTIME_REST_H

#include "protocol/plan.h"

void rest_pause(const spec_t *spec, uint32_t index, point_t point);
void rest_freeze(void);

/* Makes `peer` stall before it handles anything sent from now on. */
void rest_ask_stall(int32_t peer, uint32_t index);
void rest_obey_stall(const plan_t *plan, point_t point);

/* Tells the hang detector that silence is to be expected for this long. */
void rest_announce_delay(uint64_t duration);

/* Stands still while the watcher takes stacks. */
void rest_while_parked(void);

/* Waits until the watcher has seen how this rank ended. Signal-safe. */
void rest_until_dismissed(uint64_t at_most);

void rest_briefly(uint64_t duration);

/* Brings the record up to date before a long rest; set by the UCX hooks. */
extern void (*rest_before_long_pause)(void);

#endif
