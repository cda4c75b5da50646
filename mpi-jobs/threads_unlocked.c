/* WRONG on purpose. Two threads take turns at MPI, but each hands over before it
 * frees its last request, so both may be in UCX's request pool at once. The
 * other thread takes far longer to wake than the free takes, which is why plain
 * runs pass. */
#include "ring.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { ROUNDS = 10, SIZE = 64, THINKING_MICROSECONDS = 300 };

typedef struct {
    const ring_t *ring;
    int tag;
    sem_t *mine, *theirs;
} task_t;

static void *claim_firings(void *argument)
{
    const task_t *task = argument;
    unsigned char out[SIZE], in[SIZE];

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        int done = 0;

        sem_wait(task->mine);
        usleep(THINKING_MICROSECONDS);
        fill_for_right(task->ring, out, SIZE, round);
        MPI_Irecv(in, SIZE, MPI_BYTE, task->ring->left, task->tag, MPI_COMM_WORLD, &request);
        MPI_Send(out, SIZE, MPI_BYTE, task->ring->right, task->tag, MPI_COMM_WORLD);
        while (!done) {
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        }
        check_from_left(task->ring, in, SIZE, round, "a message");
        sem_post(task->theirs);
        MPI_Request_free(&request);
    }
    return NULL;
}

static void run_threads(const ring_t *ring)
{
    sem_t turns[2];
    task_t tasks[2] = {{ring, 0, &turns[0], &turns[1]}, {ring, 1, &turns[1], &turns[0]}};
    pthread_t other;

    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    expect_equal(pthread_create(&other, NULL, claim_firings, &tasks[1]), 0,
                 "pthread_create's result");
    claim_firings(&tasks[0]);
    pthread_join(other, NULL);
    sem_destroy(&turns[0]);
    sem_destroy(&turns[1]);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SERIALIZED, run_threads);
}
