/* The frame of an MPI job: its ranks stand in a ring, and its body runs once
 * for each schedule. */
#ifndef CHAOS_MPI_JOBS_RING_H
#define CHAOS_MPI_JOBS_RING_H

#include "pattern.h"

#include <mpi.h>

typedef struct {
    int rank, size, left, right;
    int turn; /* differs between two runs of the body, so stale data shows */
    const char *argument;
} ring_t;

static inline int ring_main(int argc, char **argv, int threading, void (*body)(const ring_t *))
{
    ring_t ring = {.argument = argc > 1 ? argv[1] : ""};
    int provided;

    MPI_Init_thread(&argc, &argv, threading, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ring.size);
    if (provided < threading || ring.size < 2) {
        fputs("this job needs 2 ranks or more, and its level of threading\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    ring.left = (ring.rank + ring.size - 1) % ring.size;
    ring.right = (ring.rank + 1) % ring.size;
    for (; chaos_loop(); ring.turn++) {
        body(&ring);
    }
    MPI_Finalize();
    return 0;
}

static inline void fill_for_right(const ring_t *ring, void *buffer, int size, int step)
{
    pattern_fill(buffer, (size_t)size, pattern_key(ring->rank, ring->turn, step));
}

static inline void check_from_left(const ring_t *ring, const void *buffer, int size, int step,
                                   const char *what)
{
    pattern_check(buffer, (size_t)size, pattern_key(ring->left, ring->turn, step), what);
}

/* Sends to the right and receives from the left, checking what comes. */
static inline void ring_shift(const ring_t *ring, unsigned char *out, unsigned char *in, int size,
                              int step, int tag)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int count;

    fill_for_right(ring, out, size, step);
    MPI_Irecv(in, size, MPI_BYTE, ring->left, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, size, MPI_BYTE, ring->right, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Get_count(&statuses[0], MPI_BYTE, &count);
    expect_equal(count, size, "a message's length");
    check_from_left(ring, in, size, step, "a message");
}

#endif
