/* Makes any MPI call, and notes in the record what it does and waits for. Any thread may call it.
 */
#ifndef CHAOS_MPI_OBSERVE_H
#define CHAOS_MPI_OBSERVE_H

#include "injector/mpi/call.h"

int observe_call(mpi_call_t *call);

#endif
