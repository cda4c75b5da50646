/* Whether the MPI is one whose handles we can read: Open MPI 4 or 5, through its own ABI. Under any
 * other, each wrapper only notes which call its thread is in. */
#ifndef CHAOS_MPI_SHIM_H
#define CHAOS_MPI_SHIM_H

#include "injector/runtime/symbols.h"

#include <stdbool.h>

/* Written only inside the calls that start and end MPI. */
extern INTERNAL bool shim_is_active;

/* The address of a predefined object, such as ompi_mpi_comm_world; NULL under another MPI. */
void *shim_object(const char *name);
/* Progresses MPI once; false if MPI is not running. */
bool shim_progress(void);

#endif
