/* The calls that start, complete, cancel and free requests, for those that have an operation. Each
 * makes its call. MPI lets only one thread complete a request, so none needs a lock. */
#ifndef CHAOS_MPI_COMPLETION_H
#define CHAOS_MPI_COMPLETION_H

#include "injector/mpi/operation.h"

/* After the call that posted it. The request becomes a holder, and may be replaced by another. */
int completion_track(operation_t *operation, const mpi_call_t *call);

int completion_start(const mpi_call_t *call);
int completion_ask(const mpi_call_t *call);
int completion_hand_over(const mpi_call_t *call); /* MPI_Pready and MPI_Parrived */
int completion_cancel(const mpi_call_t *call);
int completion_free(const mpi_call_t *call);

/* Completes the operations whose requests were freed, and that MPI has since finished. */
void completion_serve_orphans(void);

#endif
