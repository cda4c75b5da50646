/* Collective calls, on communicators, windows and files. */
#ifndef CHAOS_INJECTOR_FREEDOM_COLLECTIVES_H
#define CHAOS_INJECTOR_FREEDOM_COLLECTIVES_H

#include "injector/freedom/common.h"

/* `make` makes the call itself. */
int collectives_vary(const mpi_call_t *call, int (*make)(const mpi_call_t *call));
/* At the end of MPI, on every rank: a message that nobody has received is a violation. */
void collectives_audit_end(void);

#endif
