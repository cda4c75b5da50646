/* A call of UCP that the program makes itself, and not MPI. It lives on its wrapper's stack. */
#ifndef CHAOS_UCX_OWN_H
#define CHAOS_UCX_OWN_H

#include "protocol/record.h"

#include <ucp/api/ucp.h>

typedef struct {
    const char *name; /* a constant */
    uint64_t site;
    op_kind_t kind;
    ucp_ep_h ep; /* of this and the worker, one is NULL */
    ucp_worker_h worker;
    const void *source; /* the buffer that UCP reads, or NULL */
    uint64_t bytes;     /* of that; 0 unless they follow one another */
    uint64_t address;
    ucp_rkey_h key;
    ucp_request_param_t param; /* a copy, which the call is made with */
} own_call_t;

static inline bool own_call_has(const own_call_t *call, uint32_t attribute)
{
    return call->param.op_attr_mask & attribute;
}

#endif
