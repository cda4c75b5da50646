/* Sends and receives. */
#ifndef CHAOS_INJECTOR_FREEDOM_MESSAGES_H
#define CHAOS_INJECTOR_FREEDOM_MESSAGES_H

#include "injector/freedom/common.h"

int messages_send(const mpi_call_t *call);
int messages_receive(const mpi_call_t *call);

#endif
