/* The datatypes of a trace: the basic types that each is made of, and the bytes that it covers. */
#ifndef CHAOS_AUDIT_SIGNATURES_H
#define CHAOS_AUDIT_SIGNATURES_H

#include "runner/audit/traces.h"

/* So many bytes of one basic type. Two names of one C type, as MPI_INT and MPI_INT32_T, have the
 * same `sort`; 0 goes with any. */
typedef struct {
    const char *name;
    uint32_t sort, item;
    uint64_t bytes;
} basic_run_t;

typedef struct {
    uint64_t size;
    int64_t extent;
    LIST_OF(basic_run_t) signature; /* only its start, if it is long */
    uint64_t described;             /* how many bytes that has */
    LIST_OF(const trace_event_t *) runs;
} datatype_t;

/* NULL if the trace has none at that index. The trace owns it. */
const datatype_t *signatures_find(trace_t *trace, uint32_t index);

/* Do the first `bytes` of two arrays differ in their basic types? If so, it says where and how. */
char *signatures_compare(const datatype_t *first, const datatype_t *second, uint64_t bytes);

#endif
