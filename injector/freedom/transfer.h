/* The buffers of one operation, which are MPI's from its beginning to its end. One thread uses a
 * transfer at a time; the list of those that are pending has its own lock. */
#ifndef CHAOS_INJECTOR_FREEDOM_TRANSFER_H
#define CHAOS_INJECTOR_FREEDOM_TRANSFER_H

#include "injector/freedom/buffer.h"

typedef struct transfer {
    call_t call;
    uint64_t site;
    buffer_t source, result;
    void *shadow; /* with late_data, MPI writes the result here, packed */
    bool is_pending;
    bool is_unchecked; /* the program has given its request up, and cannot know when it ends */
    uint64_t source_hash, poison_hash;
    struct transfer *older, *newer;
} transfer_t;

static inline transfer_t transfer_of(const mpi_call_t *call)
{
    return (transfer_t){.call = call->call, .site = call->site};
}

/* Both do nothing unless an audit or a shadow needs it. */
void transfer_set_source(transfer_t *transfer, const void *base, int count, MPI_Datatype type);
void transfer_set_result(transfer_t *transfer, void *base, int count, MPI_Datatype type,
                         bool is_late);

/* Just before MPI gets the buffers. The transfer must not move until it ends. */
void transfer_begin(transfer_t *transfer);
/* Checks the buffers, and delivers the shadow. Does nothing unless it is pending. */
void transfer_end(transfer_t *transfer);
/* Ends it, and frees what it holds. */
void transfer_clear(transfer_t *transfer);

#endif
