/* The watcher's side of until=quiet: when no rank can move, it lets one that is held go on. */
#ifndef CHAOS_WATCH_QUIET_H
#define CHAOS_WATCH_QUIET_H

#include "runner/base/memory.h"
#include "runner/watch/pulse.h"

typedef struct {
    uint64_t movement, still_since;
    uint64_t waited_for_pollers; /* in this run */
    LIST_OF(pulse_t) pulses;     /* by rank, at that time; the owner frees the items */
} quiet_t;

void quiet_update(quiet_t *quiet, const pulse_t *pulses, size_t count, uint64_t now,
                  board_t *board);

#endif
