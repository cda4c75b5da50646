/* Servers and their clients: when a server listens, and who is at the other end of a connection. */
#ifndef CHAOS_UCX_LISTENER_H
#define CHAOS_UCX_LISTENER_H

#include <stdint.h>
#include <ucp/api/ucp.h>

/* For an endpoint to a listener, or from one; else NO_PEER. */
int32_t listener_peer(const ucp_ep_params_t *params);

#endif
