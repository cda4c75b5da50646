/* Starting, ending and aborting MPI. Each of these makes the call. */
#ifndef CHAOS_MPI_LIFETIME_H
#define CHAOS_MPI_LIFETIME_H

#include "injector/mpi/args.h"

int lifetime_init(const mpi_call_t *call);
int lifetime_finalize(const mpi_call_t *call);
int lifetime_abort(const mpi_call_t *call);

#endif
