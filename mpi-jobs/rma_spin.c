/* A correct program. Rank 0 waits for the others with atomic reads of a counter in its own window,
 * as queue locks do. With the argument `probing` it also calls MPI_Iprobe, which progresses UCX. */
#include "ring.h"

#include <string.h>
#include <unistd.h>

/* Rank 0 has then left the barrier, in which it would still answer. */
enum { LATENESS_MICROSECONDS = 100000 };

static void await_others(const ring_t *ring, MPI_Win window)
{
    int arrived = 0, has_message;

    while (arrived < ring->size - 1) {
        MPI_Fetch_and_op(NULL, &arrived, MPI_INT, 0, 0, MPI_NO_OP, window);
        MPI_Win_flush(0, window);
        if (strcmp(ring->argument, "probing") == 0) {
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        }
    }
    expect_equal(arrived, ring->size - 1, "the counter");
}

static void meet(const ring_t *ring)
{
    int counter = 0, one = 1, before;
    MPI_Win window;

    MPI_Win_create(&counter, sizeof(counter), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    /* Every endpoint is connected before the wait begins. */
    MPI_Fetch_and_op(NULL, &before, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_flush(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (ring->rank == 0) {
        await_others(ring, window);
    } else {
        usleep(LATENESS_MICROSECONDS);
        MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, meet);
}
