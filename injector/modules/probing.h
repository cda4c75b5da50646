/* Lets late_probe and steer_wildcard look for a message that has arrived, and says whether another
 * thread could take it meanwhile. */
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
