/* A correct program. Rank 0 starts a persistent receive, then frees an active
 * persistent send, while its other thread progresses. Rank 1 answers late, so
 * in a plain run neither completes while pml/ucx is still handling it. */
#include "poller.h"

enum { GO, DATA, BACK, LATENESS_MICROSECONDS = 20000 };

static void ask(int wanted)
{
    static int value;
    MPI_Request request;
    poller_t poller;

    poller_start(&poller);
    MPI_Recv_init(&value, 1, MPI_INT, 1, DATA, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 1, GO, MPI_COMM_WORLD);
    MPI_Start(&request);
    poller_stop(&poller);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    expect_equal(value, wanted, "the persistent receive");

    poller_start(&poller);
    MPI_Ssend_init(&value, 1, MPI_INT, 1, BACK, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
    poller_stop(&poller);
}

static void answer(int value)
{
    int echo;

    MPI_Recv(NULL, 0, MPI_INT, 0, GO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(LATENESS_MICROSECONDS);
    MPI_Send(&value, 1, MPI_INT, 0, DATA, MPI_COMM_WORLD);
    MPI_Probe(0, BACK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(LATENESS_MICROSECONDS);
    MPI_Recv(&echo, 1, MPI_INT, 0, BACK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_equal(echo, value, "the freed persistent send");
}

static void exchange(const ring_t *ring)
{
    if (ring->rank == 0) {
        ask(ring->turn + 1);
    } else if (ring->rank == 1) {
        answer(ring->turn + 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_MULTIPLE, exchange);
}
