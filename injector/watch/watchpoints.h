/* The processor's watchpoints, for a machine with no protection keys. A thread has four, so they
 * cover only the first and last byte of two of its own buffers at a time. */
#ifndef CHAOS_WATCH_WATCHPOINTS_H
#define CHAOS_WATCH_WATCHPOINTS_H

#include "injector/watch/regions.h"

/* Before any thread starts. False if the kernel gives none. */
bool watchpoints_start(void);

void watchpoints_set(region_t *region);
void watchpoints_clear(region_t *region);

#endif
