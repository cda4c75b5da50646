/* Describes datatypes in the trace, each once. Any thread may call these. */
#ifndef CHAOS_MPI_TYPES_H
#define CHAOS_MPI_TYPES_H

#include "injector/abi/abi.h"

/* The index of its TRACE_TYPE; 0 for a type that has no bytes, or that MPI will refuse. */
uint32_t types_trace(handle_t type);

/* The same, with the bytes that it covers. 0 also if those are spread too widely. */
uint32_t types_trace_layout(handle_t type);

/* When its handle is freed or given out. */
void types_forget(handle_t type);

#endif
