/* UCP's workers and endpoints. */
#ifndef CHAOS_UCX_WORKER_H
#define CHAOS_UCX_WORKER_H

#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"

#include <ucp/api/ucp.h>

typedef struct {
    pointer_node_t node;
    bool lives, has_tags, has_progressed;
} worker_t;

typedef struct {
    pointer_node_t node;
    int32_t peer;
    uint64_t epoch; /* the flush that its latest put or get belongs to */
} endpoint_t;

typedef struct {
    ucp_worker_h worker; /* the one that this thread last progressed */
    int32_t peer;        /* whom the endpoints being made lead to, plus one */
} ucx_thread_t;

extern _Thread_local ucx_thread_t ucx_thread __attribute__((tls_model("initial-exec")));
extern INTERNAL pointer_map_t workers, endpoints;

/* True once a known UCX has been initialised in a watched rank. */
extern INTERNAL atomic_bool ucx_is_hooked;

/* Only where no other thread uses a worker. */
void workers_progress_all(void);

static inline int32_t endpoint_peer(ucp_ep_h ep)
{
    const endpoint_t *endpoint = ep ? pointer_map_find(&endpoints, ep) : NULL;
    return endpoint ? endpoint->peer : NO_PEER;
}

static inline void api_enter(api_t api, ucp_ep_h ep, uint64_t size)
{
    if (point_is_armed(point_of_enter(api))) {
        point_pass(point_of_enter(api), endpoint_peer(ep), size);
    }
}

static inline void api_leave(api_t api, ucp_ep_h ep, uint64_t size)
{
    if (point_is_armed(point_of_leave(api))) {
        point_pass(point_of_leave(api), endpoint_peer(ep), size);
    }
}

#endif
