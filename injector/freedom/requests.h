/* What we keep with a program's request, and the calls that start, complete and free one. MPI lets
 * only one thread complete a request, and the table of them has its own lock. */
#ifndef CHAOS_INJECTOR_FREEDOM_REQUESTS_H
#define CHAOS_INJECTOR_FREEDOM_REQUESTS_H

#include "injector/freedom/transfer.h"
#include "injector/freedom/vote.h"

typedef struct operation {
    transfer_t transfer;
    vote_t vote;
    MPI_Request voting; /* it completes only after this one; NULL if there is none */
    void (*on_completion)(uint64_t serial);
    uint64_t serial;

    MPI_Request request;
    bool is_persistent, is_active, is_claimed;
    uint64_t hold, due; /* with late_completion: how long, and until when once MPI is done */
    struct operation *next_orphan;
} operation_t;

operation_t *operation_create(const mpi_call_t *call);
/* Takes it over, after the call has posted it with this result. It may replace the request. */
int operation_track(operation_t *operation, const mpi_call_t *call, int result);
/* A request that is complete already. */
MPI_Request request_make_complete(void);

int requests_start(const mpi_call_t *call);
int requests_complete(const mpi_call_t *call);
int requests_free(const mpi_call_t *call);
int requests_cancel(const mpi_call_t *call);

/* Delivers the receives whose requests were freed, and that have since completed. */
void requests_serve_orphans(void);
bool requests_have_cancelled_send(void);
/* At the end of MPI: one that is still active is a violation. */
void requests_audit(void);

#endif
