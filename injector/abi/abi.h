/* What differs between MPI libraries: handles, constants, statuses, and two things that the
 * standard has no call for. The injector includes no mpi.h, so one build serves them all. A new ABI
 * is one file in this folder, and a row of `kinds` in abi.c.
 *
 * `abi` and `mpi` are written only inside the call that starts MPI; any thread may read them. */
#ifndef CHAOS_ABI_ABI_H
#define CHAOS_ABI_ABI_H

#include "injector/abi/functions.h"
#include "injector/runtime/symbols.h"

#include <string.h>

/* These are the same in every ABI that we know. */
enum {
    MPI_SUCCESS = 0,
    MPI_ANY_TAG = -1,
    MPI_UNDEFINED = -32766,
    MPI_ERR_TAG = 4,
    MPI_MODE_RDONLY = 2,
    MPI_SEEK_CUR = 602,
    MPI_SEEK_END = 604,
    MPI_THREAD_SERIALIZED = 2,
    MPI_THREAD_MULTIPLE = 3
};

typedef struct {
    const char *binding; /* the library of its Fortran binding */
    uint32_t rank_flags; /* by which the runner knows how to read its UCP tags */

    handle_t handle_mask;  /* the rest of a handle's register holds anything */
    unsigned handle_shift; /* the low bits that are the same in neighbouring handles */
    size_t status_size;
    int source_word, tag_word, error_word; /* in a status */

    int any_source, no_process, root, lock_exclusive, combiner_named, cartesian, graph;
    int other_error, tag_limit_key;
    const void *in_place;
    status_t *no_status;
    handle_t world, self, no_comm, no_request, no_info, errors_are_fatal;
    handle_t byte, packed, int64, no_type;
    handle_t max, replace, no_op, null_op;

    /* It progresses nothing, so it may be asked from inside UCX's progress. */
    bool (*is_complete)(handle_t request);
    void (*progress)(void);
    /* A communicator's context, from the tag and mask of a probe for any message; -1 if unknown. */
    int32_t (*context_of)(uint64_t tag, uint64_t mask);
    /* An operation's number, which is the same on all ranks; -1 for one of the program's own. */
    int (*op_number)(handle_t op);
    /* Where a UCP tag has the sender, if wildcards need injector/ucx/deferred.h; else 0. */
    uint64_t source_bits_to_defer;
    bool has_session_comms; /* on UCX, a session can make a communicator */
    bool has_unsafe_swap;   /* MPI_Get_accumulate with MPI_REPLACE is a get and then a put */
} abi_t;

extern INTERNAL abi_t abi;

/* Under a library that we do not know, wrappers only note which call their thread is in. */
extern INTERNAL bool abi_is_active;

/* Once MPI has started. False if the library is none of the kinds below. */
bool abi_start(void);

/* Calls the error handler as the library would if this thread's present call failed, and returns
 * the code. One that is not positive stands for MPI_ERR_OTHER. */
int abi_raise(int code);

/* Each fills `abi` if this text of MPI_Get_library_version is its library's. */
bool abi_take_open_mpi(const char *version);
bool abi_take_mpich(const char *version);

/* For arrays of the program's, whose elements have the library's own size. */
static inline handle_t abi_load(const void *handles, size_t index)
{
    return abi.handle_mask == UINT32_MAX ? ((const uint32_t *)handles)[index]
                                         : ((const handle_t *)handles)[index];
}

static inline void abi_store(void *handles, size_t index, handle_t handle)
{
    if (abi.handle_mask == UINT32_MAX) {
        ((uint32_t *)handles)[index] = (uint32_t)handle;
    } else {
        ((handle_t *)handles)[index] = handle;
    }
}

static inline int status_source(const status_t *status)
{
    return status->words[abi.source_word];
}

static inline int status_tag(const status_t *status)
{
    return status->words[abi.tag_word];
}

#endif
