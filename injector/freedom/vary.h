/* The way from the MPI wrappers into this folder. A run that needs none of it pays nothing. */
#ifndef CHAOS_INJECTOR_FREEDOM_VARY_H
#define CHAOS_INJECTOR_FREEDOM_VARY_H

#include "injector/mpi/args.h"

/* Does the rank's first plan act at an MPI point, or count their hits? Only after it has attached.
 */
bool vary_is_wanted(void);

/* Both are for MPI_Init and MPI_Finalize, while MPI works and no other thread is in it. */
void vary_start(void);
void vary_finish(void);

/* Puts our own function in place of the call's real one. */
void vary_interpose(mpi_call_t *call);

#endif
