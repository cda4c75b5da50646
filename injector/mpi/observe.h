/* The step after a wrapper, and before vary.h. It notes what the call does and waits for in the
 * rank's record, which the watcher reads to explain a hang. Any thread may call it. */
#ifndef CHAOS_MPI_OBSERVE_H
#define CHAOS_MPI_OBSERVE_H

#include "injector/mpi/call.h"

int observe_call(mpi_call_t *call);

#endif
