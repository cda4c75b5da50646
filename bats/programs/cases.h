/* The frame of a test program that holds many small cases, chosen by name. */
#ifndef CHAOS_BATS_CASES_H
#define CHAOS_BATS_CASES_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name, MPI_THREAD_SINGLE                                                             \
    }
#define THREADED_CASE(name)                                                                        \
    {                                                                                              \
#name, name, MPI_THREAD_MULTIPLE                                                           \
    }

enum { LARGE = 4 << 20 };

typedef struct {
    const char *name;
    void (*run)(void);
    int threading;
} case_t;

static int rank, size;
static const char *argument; /* the word after the case's name, or "" */
static char payload[LARGE];

static inline bool is_fixed(void)
{
    return strcmp(argument, "fixed") == 0;
}

static inline void require(bool holds)
{
    if (!holds) {
        MPI_Abort(WORLD, 1);
    }
}

static inline void send_to(int peer, int tag, int bytes, MPI_Comm comm)
{
    MPI_Send(payload, bytes, MPI_BYTE, peer, tag, comm);
}

static inline void receive_from(int peer, int tag, MPI_Comm comm)
{
    MPI_Recv(payload, LARGE, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE);
}

/* A window of `count` zeroed integers, which peers on this host reach directly. */
static inline MPI_Win allocate_window(int count, long **memory)
{
    MPI_Win window;
    MPI_Win_allocate((MPI_Aint)sizeof(long) * count, sizeof(long), MPI_INFO_NULL, WORLD, memory,
                     &window);
    memset(*memory, 0, sizeof(long) * (size_t)count);
    MPI_Barrier(WORLD);
    return window;
}

/* With no argument, lists the cases. */
static inline int run_case(int argc, char **argv, const case_t *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int provided;
        if (argc < 2) {
            puts(cases[i].name);
        } else if (strcmp(argv[1], cases[i].name) == 0) {
            argument = argc > 2 ? argv[2] : "";
            MPI_Init_thread(&argc, &argv, cases[i].threading, &provided);
            MPI_Comm_rank(WORLD, &rank);
            MPI_Comm_size(WORLD, &size);
            cases[i].run();
            MPI_Finalize();
            return 0;
        }
    }
    return argc < 2 ? 0 : 2;
}

#define RUN_CASES(cases) run_case(argc, argv, cases, sizeof(cases) / sizeof((cases)[0]))

#endif
