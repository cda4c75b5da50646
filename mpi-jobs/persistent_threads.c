/* A correct program. Rank 0 starts a persistent receive, then frees an active
 * persistent send, while its other thread progresses. Rank 1 answers late, so
 * in a plain run neither completes while pml/ucx is still handling it. */
#include "ring.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

enum { GO, DATA, BACK, UNUSED, LATENESS_MICROSECONDS = 20000 };

static atomic_bool is_over;

static void *progress(void *unused)
{
    int found;
    while (!is_over) {
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(100);
    }
    return unused;
}

static void ask(int wanted)
{
    static int value;
    MPI_Request request;
    pthread_t helper;

    is_over = false;
    expect_equal(pthread_create(&helper, NULL, progress, NULL), 0, "pthread_create's result");
    MPI_Recv_init(&value, 1, MPI_INT, 1, DATA, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 1, GO, MPI_COMM_WORLD);
    MPI_Start(&request);
    is_over = true;
    pthread_join(helper, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    expect_equal(value, wanted, "the persistent receive");

    is_over = false;
    expect_equal(pthread_create(&helper, NULL, progress, NULL), 0, "pthread_create's result");
    MPI_Ssend_init(&value, 1, MPI_INT, 1, BACK, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
    is_over = true;
    pthread_join(helper, NULL);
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
