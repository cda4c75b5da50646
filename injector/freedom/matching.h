/* Which message a receive or a probe gets, and when. */
#ifndef CHAOS_INJECTOR_FREEDOM_MATCHING_H
#define CHAOS_INJECTOR_FREEDOM_MATCHING_H

#include "injector/freedom/common.h"

/* The source to receive from: the call's own, or one that steer_wildcard has chosen. */
int matching_source(const mpi_call_t *call);
int matching_probe(const mpi_call_t *call);

#endif
