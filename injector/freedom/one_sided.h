/* One-sided operations, from their call to their synchronisation. Any thread may call these. */
#ifndef CHAOS_INJECTOR_FREEDOM_ONE_SIDED_H
#define CHAOS_INJECTOR_FREEDOM_ONE_SIDED_H

#include "injector/freedom/common.h"

int one_sided_access(const mpi_call_t *call);
/* Any call that takes or frees a window and moves no data, or that makes one. */
int one_sided_synchronise(const mpi_call_t *call);
/* At the end of MPI: an operation that was never synchronised is a violation. */
void one_sided_audit(void);

#endif
