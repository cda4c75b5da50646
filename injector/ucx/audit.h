/* audit_ucp: the rules of UCP for a program that calls it itself. Any thread may call these, also
 * from UCP's callbacks. They do nothing until the audit has started. */
#ifndef CHAOS_UCX_AUDIT_H
#define CHAOS_UCX_AUDIT_H

#include "injector/ucx/own.h"

typedef struct audited audited_t;

/* For each worker of the program's own. */
void audit_start(void);

/* Around a call. The first may put its own callback into the call's parameters. */
audited_t *audit_call(own_call_t *call);
void audit_request(audited_t *audited, ucs_status_ptr_t request);
/* ucp_request_release keeps the callback, and ucp_request_free does not. */
void audit_release(const void *request, bool keeps_callback);

void audit_endpoint_made(ucp_ep_h ep, uint64_t site);
void audit_endpoint_failed(ucp_ep_h ep);
void audit_key_made(ucp_rkey_h key, ucp_ep_h ep, uint64_t site);
void audit_key_destroyed(ucp_rkey_h key);
void audit_worker_destroyed(ucp_worker_h worker);

#endif
