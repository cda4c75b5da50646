/* Threads that share one worker and its pools, with MPI doing the locking. */
#include "ring.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 8, LARGE = 20000 };

typedef struct {
    const ring_t *ring;
    int tag;
} task_t;

static void *exchange(void *argument)
{
    const task_t *task = argument;
    unsigned char *out = buffer_create(LARGE), *in = buffer_create(LARGE);

    for (int round = 0; round < ROUNDS; round++) {
        ring_shift(task->ring, out, in, round % 2 ? LARGE : 64, round * THREADS + task->tag,
                   task->tag);
    }
    free(out);
    free(in);
    return NULL;
}

static void run_threads(const ring_t *ring)
{
    pthread_t threads[THREADS];
    task_t tasks[THREADS];

    for (int i = 0; i < THREADS; i++) {
        tasks[i] = (task_t){ring, i};
        expect_equal(pthread_create(&threads[i], NULL, exchange, &tasks[i]), 0,
                     "pthread_create's result");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_MULTIPLE, run_threads);
}
