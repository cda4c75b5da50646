/* Which memory a call reads and which it writes on this rank, from its form in the table of calls.
 * Nothing here has state, and nothing touches a buffer. */
#ifndef CHAOS_MPI_EXTENTS_H
#define CHAOS_MPI_EXTENTS_H

#include "injector/mpi/call.h"

/* `blocks` blocks of items at `base`. Without the arrays, each has `count` items of `type`, and
 * they follow one another. The arrays are the program's, and last only as long as its call. */
typedef struct {
    const void *base;
    int blocks; /* 0: the call has no such buffer here */
    int64_t count;
    handle_t type;
    const void *counts, *places, *types;
    bool has_wide_counts, has_wide_places;
    handle_t grid; /* a Cartesian communicator, at whose edges some blocks have no neighbour */
    bool is_partitioned; /* each block changes hands by itself */
} extent_t;

typedef struct {
    int64_t count;
    intptr_t place; /* in bytes from the base */
    handle_t type;
} block_t;

void extents_find(const mpi_call_t *call, extent_t *source, extent_t *result);

block_t extent_block(const extent_t *extent, int index);

/* 0 also for arguments that MPI will refuse. */
uint64_t extent_bytes(const extent_t *extent);
uint64_t type_bytes(handle_t type, int64_t count);

/* Is it predefined, with no padding? */
bool type_is_basic(handle_t type);

#endif
