/* One MPI call's arguments, by role. A role that the call lacks has its value in NO_ARGS. The types
 * are Open MPI's; under another MPI nothing is read, and every argument passes through whole. */
#ifndef CHAOS_MPI_ARGS_H
#define CHAOS_MPI_ARGS_H

#include "protocol/record.h"

#include <mpi.h>

#define HANDLE(object) ((uint64_t)(uintptr_t)(object))

typedef struct {
    const void *out; /* the send or origin buffer */
    void *in;        /* the receive or result buffer */
    MPI_Datatype out_type, in_type, target_type;
    int out_count, in_count, target_count;
    int peer, tag;   /* of a send and receive in one, the receive's */
    int to, out_tag; /* and the send's */
    int root, lock_type, code, unit;
    MPI_Aint at, size;
    MPI_Op op;
    MPI_Group group;

    MPI_Comm comm;
    MPI_Win win;
    MPI_File file;
    void **freed, **session;
    MPI_Comm *new_comm;
    MPI_Win *new_win;
    MPI_File *new_file;

    MPI_Request *request;  /* that it gives */
    MPI_Request *requests; /* that it takes, `count` of them */
    MPI_Request handle;    /* or one, by value */
    int count;
    int *flag, *index, *done;
    MPI_Status *status;

    intptr_t x1, x2, x3, x4, x5, x6, x7;
} call_args_t;

#define NO_ARGS .peer = NO_PEER, .to = NO_PEER, .root = NO_PEER, .count = 1

/* One call in the making. It lives on its wrapper's stack. */
typedef struct mpi_call {
    call_t call;
    uint64_t site; /* the return address into the program, past any Fortran binding */
    int (*real)(const call_args_t *args);
    call_args_t args;
    int (*varied)(const call_args_t *args); /* MPI's own function, where `real` varies it */
} mpi_call_t;

static inline uint64_t args_object(const call_args_t *args)
{
    return HANDLE(args->comm) | HANDLE(args->win) | HANDLE(args->file);
}

#endif
