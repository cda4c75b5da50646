/* Keeps each window's list of pending one-sided operations, and completes them at the flush, fence
 * or unlock that ends them. Any thread may call these. */
#ifndef CHAOS_MPI_EPOCHS_H
#define CHAOS_MPI_EPOCHS_H

#include "injector/mpi/operation.h"

/* Makes a call that moves data. The window becomes a holder of `operation`, which may be NULL. */
int epochs_access(operation_t *operation, const mpi_call_t *call);

/* Makes any other call on a window. */
int epochs_synchronise(const mpi_call_t *call, object_t *window);

/* For one whose request has completed, while another thread may be flushing its window. */
void epochs_complete(operation_t *operation);

#endif
