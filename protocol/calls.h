/* What ranks and the runner know of each call in call_table.h. Nothing here has state. */
#ifndef CHAOS_PROTOCOL_CALLS_H
#define CHAOS_PROTOCOL_CALLS_H

#include "protocol/call_table.h"
#include "protocol/shmem_table.h"

#include <stdbool.h>
#include <string.h>

typedef enum {
    KIND_NONE, /* outside MPI and UCP */
    KIND_INIT,
    KIND_FINALIZE,
    KIND_ABORT,
    KIND_SEND,
    KIND_RECEIVE,
    KIND_OPERATION, /* any other that is seen through the UCP requests that it makes */
    KIND_PROBE,
    KIND_START,    /* of persistent requests */
    KIND_REQUESTS, /* waits for, or tests, requests */
    KIND_COLLECTIVE,
    KIND_NEIGHBORS, /* a collective that waits only for some members */
    KIND_LOCK,      /* takes an RMA lock */
    KIND_RMA,       /* acts on one target of a window, or on any */
    KIND_FLUSH,     /* waits for RMA to complete */
    KIND_MEMORY,    /* waits for another PE to write this one's memory */
    KIND_LOCAL,     /* makes or frees an object, or asks about one, and involves no other rank */
    KIND_SLEEP,     /* waits for an event without polling */
    KIND_LOOP       /* between two schedules of a sweep */
} call_kind_t;

typedef enum {
    MANNER_BLOCKS,
    MANNER_POLLS,   /* returns whether or not anything has happened */
    MANNER_POSTS,   /* gives a request */
    MANNER_PREPARES /* gives a persistent request */
} call_manner_t;

/* What an MPI call does with its arguments, where its kind and its roles do not say it all. */
typedef enum {
    FORM_PLAIN,
    FORM_STANDARD, /* a send that the library may buffer or not */
    FORM_SEND_RECEIVE,
    FORM_MATCHED, /* a probe that takes its message, or the receive of such a one */
    FORM_PARTITIONED,
    FORM_GENERAL, /* a request that the program itself completes */
    FORM_LOOK,    /* at a request, which it does not free */
    FORM_CANCEL,
    FORM_FREE_REQUEST,
    FORM_JOIN, /* with another job */
    /* Of collectives: who has which buffer, and with how many blocks. */
    FORM_BCAST,
    FORM_REDUCE,
    FORM_ALLREDUCE,
    FORM_EXSCAN,
    FORM_REDUCE_SCATTER,
    FORM_GATHER,
    FORM_SCATTER,
    FORM_ALLGATHER,
    FORM_ALLTOALL,
    FORM_NEIGHBOR_GATHER,
    FORM_NEIGHBOR_ALLTOALL,
    /* What a local call makes or frees. */
    FORM_TYPE,
    FORM_GROUP,
    FORM_OP,
    /* Of a blocking read or write of a file, at a place that the rank alone knows. */
    FORM_AT_POINTER,
    FORM_AT_OFFSET,
    /* Of a split collective on a file. */
    FORM_BEGIN,
    FORM_END,
    /* On a window. */
    FORM_FENCE,
    FORM_OPEN, /* an epoch of access */
    FORM_CLOSE,
    FORM_FLUSH,
    FORM_LOCAL_FLUSH,
    FORM_ATOMIC /* on one item, which it fetches */
} call_form_t;

/* clang-format off */
#define FOREACH_CALL(X) FOREACH_OTHER_CALL(X) FOREACH_MPI_CALL(X) FOREACH_SHMEM_CALL(X)

typedef enum {
#define X(name, ...) CALL_##name,
    FOREACH_CALL(X)
#undef X
    CALL_COUNT
} call_t;

static inline call_kind_t call_kind(unsigned call)
{
    static const unsigned char kinds[CALL_COUNT] = {
#define X(name, kind, ...) KIND_##kind,
        FOREACH_CALL(X)
#undef X
    };

    return call < CALL_COUNT ? (call_kind_t)kinds[call] : KIND_NONE;
}

static inline call_manner_t call_manner(unsigned call)
{
    static const unsigned char manners[CALL_COUNT] = {
#define X(name, kind, manner, ...) MANNER_##manner,
        FOREACH_CALL(X)
#undef X
    };

    return call < CALL_COUNT ? (call_manner_t)manners[call] : MANNER_BLOCKS;
}

static inline call_form_t call_form(unsigned call)
{
    static const unsigned char forms[CALL_COUNT] = {
#define X(name, kind, manner, form, ...) [CALL_##name] = FORM_##form,
        FOREACH_MPI_CALL(X)
#undef X
    };
    return call < CALL_COUNT ? (call_form_t)forms[call] : FORM_PLAIN;
}

/* Or of OpenSHMEM, which is part of the same library. */
static inline bool call_is_mpi(unsigned call)
{
    static const bool is_mpi[CALL_COUNT] = {
        [CALL_MPI_Finalize] = true,
#define X(name, ...) [CALL_##name] = true,
        FOREACH_MPI_CALL(X) FOREACH_SHMEM_CALL(X)
#undef X
    };
    return call < CALL_COUNT && is_mpi[call];
}

static inline const char *call_name(unsigned call)
{
    static const char *const names[CALL_COUNT] = {
#define X(name, ...) #name,
        FOREACH_CALL(X)
#undef X
    };

    return names[call < CALL_COUNT ? call : CALL_nothing];
}
/* clang-format on */

/* CALL_nothing for an unknown name. */
static inline call_t call_find(const char *name)
{
    call_t call = CALL_COUNT - 1;

    while (call > CALL_nothing && strcmp(call_name(call), name) != 0) {
        call--;
    }
    return call;
}

/* Must all members of its communicator, window or file make it, in the same order? */
static inline bool call_is_collective(unsigned call)
{
    return call_kind(call) == KIND_COLLECTIVE || call_kind(call) == KIND_NEIGHBORS;
}

#endif
