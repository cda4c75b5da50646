/* What the injector knows of UCP's workers and endpoints. An entry is written by the thread that
 * makes or uses its object, and lasts for good. */
#ifndef CHAOS_UCX_OBJECTS_H
#define CHAOS_UCX_OBJECTS_H

#include "injector/runtime/point.h"
#include "injector/ucx/gate.h"

#include <ucp/api/ucp.h>

typedef struct {
    pointer_node_t node;
    bool lives, has_tags, has_progressed;
    uint8_t number;      /* counted from 1; 0 past the 255th */
    bool belongs_to_mpi; /* so any thread that is in an MPI call may use it */
    const void *creator; /* that thread's state */
    size_t request_size; /* the program's part of each request, and what sets that up */
    ucp_request_init_callback_t request_init;
    gate_t *gate;
    uint64_t last_poll; /* the value of `measured_polls` then */
} worker_t;

typedef struct {
    pointer_node_t node;
    int32_t peer;
    uint8_t peer_worker;
    ucp_worker_h worker;
    _Atomic ucp_err_handler_cb_t on_error; /* the program's, where ours stands in front of it */
    uint64_t epoch;                        /* the flush that its latest put or get belongs to */
} endpoint_t;

typedef struct {
    ucp_worker_h worker; /* the one that this thread last progressed */
    int32_t peer;        /* whom the endpoints being made lead to, plus one */
    uint8_t peer_worker; /* and to which of its workers */
    uint8_t new_worker;  /* the number of the worker that is being made */
    gate_t *gate;        /* of the interface that it last opened */
} ucx_thread_t;

extern _Thread_local ucx_thread_t ucx_thread __attribute__((tls_model("initial-exec")));
extern INTERNAL pointer_map_t workers, endpoints;
/* True once a known UCX has been initialised in a watched rank. */
extern INTERNAL atomic_bool ucx_is_hooked;
/* Polls of any worker, counted only while the watcher measures. */
extern INTERNAL _Atomic uint64_t measured_polls;

/* One with no peer and no worker where `ep` is NULL or unknown. */
static inline const endpoint_t *endpoint_of(ucp_ep_h ep)
{
    static const endpoint_t unknown = {.peer = NO_PEER};
    const endpoint_t *endpoint = ep ? pointer_map_find(&endpoints, ep) : NULL;

    return endpoint ? endpoint : &unknown;
}

static inline void api_enter(api_t api, ucp_ep_h ep, uint64_t size)
{
    if (point_is_armed(point_of_enter(api))) {
        point_pass(point_of_enter(api), endpoint_of(ep)->peer, size);
    }
}

static inline void api_leave(api_t api, ucp_ep_h ep, uint64_t size)
{
    if (point_is_armed(point_of_leave(api))) {
        point_pass(point_of_leave(api), endpoint_of(ep)->peer, size);
    }
}

#endif
