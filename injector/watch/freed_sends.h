/* Goes on watching the buffers of the latest sends whose requests were freed. Whether the program
 * may use one again depends on the other ranks, so its first use goes to the trace. Any thread may
 * call these, inside a call of MPI. */
#ifndef CHAOS_WATCH_FREED_SENDS_H
#define CHAOS_WATCH_FREED_SENDS_H

#include "injector/watch/regions.h"

/* Takes over the region. `send` is the index of the send in the trace. */
void freed_sends_keep(region_t *region, uint32_t send);

/* As MPI ends. */
void freed_sends_drop(void);

#endif
