/* Notes for the report where a thread was paused in the code, and what the others did meanwhile. */
#ifndef CHAOS_INJECTOR_PLACES_PAUSING_H
#define CHAOS_INJECTOR_PLACES_PAUSING_H

#include "protocol/record.h"

typedef struct {
    uint64_t activity[MAX_THREADS], polls[MAX_THREADS];
    uint64_t started, process_time;
} meanwhile_t;

void meanwhile_begin(meanwhile_t *meanwhile);
void meanwhile_end(const meanwhile_t *meanwhile, uintptr_t address);

#endif
