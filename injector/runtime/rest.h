/* Every way in which the injector makes a thread stand still. Stack reports
 * cut off the frames of functions named rest_*. */
#ifndef CHAOS_RUNTIME_REST_H
#define CHAOS_RUNTIME_REST_H

#include "protocol/plan.h"

/* Called before a long rest, to bring the record up to date. May be NULL. */
typedef void refresh_t(void);

void rest_pause(const spec_t *spec, uint32_t index, point_t point, refresh_t *refresh);
void rest_freeze(uint64_t duration, refresh_t *refresh);

/* Makes `peer` stall before it handles anything sent from now on. */
void rest_ask_stall(int32_t peer, uint32_t index);
void rest_obey_stall(const plan_t *plan, point_t point, refresh_t *refresh);

/* Tells the hang detector that silence is to be expected for this long. */
void rest_announce_delay(uint64_t duration);

/* Stands still while the watcher takes stacks. */
void rest_while_parked(void);

/* Waits until the watcher has seen how this rank ended. Signal-safe. */
void rest_until_dismissed(uint64_t at_most);

void rest_briefly(uint64_t duration);

#endif
