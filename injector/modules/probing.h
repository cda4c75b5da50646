/* What the modules share that look at the messages which have arrived. */
#ifndef CHAOS_MODULES_PROBING_H
#define CHAOS_MODULES_PROBING_H

#include "injector/mpi/module.h"

/* Is this the only thread that can take a message? */
static inline bool probing_is_alone(void)
{
    return record->head.flags & RANK_ONE_MPI_THREAD || record->head.program_threads <= 1;
}

static inline bool probe_finds(handle_t comm, int source, int tag, status_t *status)
{
    int found = 0;

    return mpi.Iprobe(source, tag, comm, &found, status) == MPI_SUCCESS && found;
}

#endif
