/* Makes any MPI call, and notes in the record what it does and waits for. Any thread may call it.
 */
#ifndef CHAOS_MPI_OBSERVE_H
#define CHAOS_MPI_OBSERVE_H

#include "injector/mpi/args.h"

int observe_call(const mpi_call_t *call);

#endif
