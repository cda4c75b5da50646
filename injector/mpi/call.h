/* One MPI call in the making, with its arguments by role. protocol/call_table.h says which roles
 * each call has; one that it lacks has its value in NO_ARGS. A call lives on its wrapper's stack.
 */
#ifndef CHAOS_MPI_CALL_H
#define CHAOS_MPI_CALL_H

#include "injector/abi/abi.h"
#include "protocol/record.h"

typedef struct {
    const void *out; /* the buffer that MPI reads */
    void *in;        /* the one that it writes, and in some calls reads too */
    const void *compared;
    void *memory, **new_memory; /* of a window */
    handle_t out_type, in_type, target_type;
    int64_t out_count, in_count, target_count;
    /* Arrays with an element for each block of such a buffer. */
    const void *out_counts, *out_places, *out_types, *in_counts, *in_places, *in_types;
    int peer, tag;   /* of a send and receive in one, the receive's */
    int to, out_tag; /* and the send's */
    int root, lock_type, code;
    int parts, first, last; /* how many partitions, and a range of them */
    int64_t at, size, unit;
    handle_t op, group, comm, win;
    uintptr_t file; /* a pointer in every ABI */
    /* Each of these points to a handle of the library's own size. */
    void *made, *dropped; /* a datatype, a group or an operation */
    void *freed, *session, *new_comm, *new_win;
    uintptr_t *new_file, *closed;
    void *request;   /* that it gives */
    void *requests;  /* that it takes, `count` of them */
    handle_t handle; /* or one, by value */
    int count;
    int *flag, *index, *done;
    status_t *status;
    intptr_t x1, x2, x3, x4, x5, x6, x7;
} call_args_t;

#define NO_ARGS .peer = NO_PEER, .to = NO_PEER, .root = NO_PEER, .count = 1

/* MPI_Sendrecv may be made as two calls, which keep its name. */
typedef enum { HALF_NONE, HALF_SEND, HALF_RECEIVE } half_t;

typedef struct mpi_call mpi_call_t;
struct mpi_call {
    call_t call;
    bool is_wide;  /* it is the form for large counts, whose name ends in _c */
    uint64_t site; /* the return address into the program, past any Fortran binding */
    /* Makes the call with `args`. A module may put a function of its own here. */
    int (*make)(const mpi_call_t *call);
    void *function; /* the library's, for the wrapper's `make` */
    call_args_t args;
    half_t half;
    uint64_t sequence; /* of a collective on its object, counted from 1; else 0 */
    bool is_failing;   /* its `make` only reports an error, so no module gets it */
    bool is_answered;  /* by a module's `make`, with no call of MPI */
};

/* The communicator, window or file that it works on or frees; 0 if there is none. */
static inline handle_t call_object(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return args->freed && abi_is_active ? abi_load(args->freed, 0)
           : args->closed               ? *args->closed
                                        : args->comm | args->win | args->file;
}

#endif
