/* Varies a call by the modules: starts them with MPI, and hands each call to the part of the life
 * cycle that its kind needs. observe.h calls it. A run that needs no module pays nothing. */
#ifndef CHAOS_MPI_VARY_H
#define CHAOS_MPI_VARY_H

#include "injector/mpi/call.h"

/* Does the rank's first plan act at an MPI point, or count their hits? Only after it has attached.
 */
bool vary_is_wanted(void);

/* As MPI starts and ends, while no other thread is in it. `comm` is any that has only this rank. */
void vary_start(handle_t comm);
void vary_finish(bool has_world);

/* Makes the call, through the modules if they are wanted. If it succeeds, and the ABI is known,
 * `note_results` runs before the modules hear of that. */
int vary_call(mpi_call_t *call, void (*note_results)(const mpi_call_t *call));

#endif
