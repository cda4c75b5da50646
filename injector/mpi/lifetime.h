/* Starting, ending and aborting MPI. Each of these makes the call. */
#ifndef CHAOS_MPI_LIFETIME_H
#define CHAOS_MPI_LIFETIME_H

#include "injector/mpi/call.h"

#include <stdbool.h>

int lifetime_init(const mpi_call_t *call);
int lifetime_finalize(const mpi_call_t *call);
int lifetime_abort(const mpi_call_t *call);

/* For rounds of main(), on the main thread. After the first, MPI_Finalize only waits for the other
 * ranks; the second says whether it has; after the third, MPI looks as if it had never started. */
void lifetime_keep_alive(void);
bool lifetime_is_over(void);
void lifetime_restart(void);

#endif
