/* A thread that keeps MPI progressing, as many applications and tools have. */
#ifndef CHAOS_MPI_JOBS_POLLER_H
#define CHAOS_MPI_JOBS_POLLER_H

#include "ring.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

enum { UNUSED_TAG = 999 };

typedef struct {
    pthread_t thread;
    atomic_bool has_begun, is_over;
} poller_t;

static inline void *poller_main(void *argument)
{
    poller_t *poller = argument;
    int found;

    poller->has_begun = true;
    while (!poller->is_over) {
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(100);
    }
    return NULL;
}

static inline void poller_start(poller_t *poller)
{
    poller->has_begun = poller->is_over = false;
    expect_equal(pthread_create(&poller->thread, NULL, poller_main, poller), 0,
                 "pthread_create's result");
    while (!poller->has_begun) {
        usleep(100);
    }
}

static inline void poller_stop(poller_t *poller)
{
    poller->is_over = true;
    pthread_join(poller->thread, NULL);
}

#endif
