/* WRONG on purpose, unless given the argument `multiple`. A tool's watchdog
 * progresses MPI whenever the program seems to have stopped doing so. It is
 * harmless until the program is held up inside progress itself. */
#include "ring.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

enum { ROUNDS = 20, TICK_MICROSECONDS = 1000, TICKS_OF_SILENCE = 1500 };

static atomic_uint heartbeat;
static atomic_bool is_over;

static void *watch(void *unused)
{
    unsigned seen = heartbeat, silence = 0;
    int found;

    while (!is_over) {
        usleep(TICK_MICROSECONDS);
        silence = heartbeat == seen ? silence + 1 : 0;
        seen = heartbeat;
        if (silence >= TICKS_OF_SILENCE) {
            MPI_Iprobe(MPI_ANY_SOURCE, ROUNDS, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
    }
    return unused;
}

static void exchange(const ring_t *ring)
{
    pthread_t watchdog;

    is_over = false;
    expect_equal(pthread_create(&watchdog, NULL, watch, NULL), 0, "pthread_create's result");
    for (int round = 0; round < ROUNDS; round++) {
        int out = round + ring->turn, in = -1, done = 0, found;
        MPI_Request requests[2];

        MPI_Iprobe(MPI_ANY_SOURCE, ROUNDS, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Irecv(&in, 1, MPI_INT, ring->left, round, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, ring->right, round, MPI_COMM_WORLD, &requests[1]);
        for (; !done; heartbeat++) {
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
        }
        expect_equal(in, out, "a message");
    }
    is_over = true;
    pthread_join(watchdog, NULL);
}

int main(int argc, char **argv)
{
    bool is_safe = argc > 1 && strcmp(argv[1], "multiple") == 0;
    return ring_main(argc, argv, is_safe ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, exchange);
}
