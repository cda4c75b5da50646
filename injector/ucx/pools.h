/* Faults and integrity checks on UCX's memory pools. Each takes the arguments of its point, under
 * whatever lock guards the pool, and returns whether UCX must take its fault path. */
#ifndef CHAOS_UCX_POOLS_H
#define CHAOS_UCX_POOLS_H

#include <stdbool.h>
#include <stdint.h>

bool pool_created(const uintptr_t *arguments);
bool pool_destroyed(const uintptr_t *arguments);
bool pool_refilled(const uintptr_t *arguments);
bool pool_cannot_grow(const uintptr_t *arguments);
bool pool_takes_return(const uintptr_t *arguments);
bool pool_in_window(const uintptr_t *arguments);

#endif
