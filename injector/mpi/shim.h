/* The shim for Open MPI's ABI (releases 4 and 5). It notes which call a thread
 * is in, and which ranks share a communicator; it injects nothing. Under any
 * other MPI each wrapper passes its arguments on untouched. */
#ifndef CHAOS_MPI_SHIM_H
#define CHAOS_MPI_SHIM_H

#include <stdbool.h>

/* Progresses MPI once; false if MPI is not running. */
bool shim_progress(void);

#endif
