/* The one owner of what we know of each request: the call that posted it, and its operation if a
 * module follows one. It also knows which requests each thread waits for. Nothing is listed in the
 * record until the watcher looks, so a wait may take any number of them.
 *
 * MPI uses its handles again, and an entry with them; entries are never freed, so any thread may
 * look one up. Only the thread that posts or completes a request writes its entry. */
#ifndef CHAOS_MPI_REQUESTS_H
#define CHAOS_MPI_REQUESTS_H

#include "injector/abi/abi.h"
#include "injector/runtime/thread.h"

/* Neighbouring handles get neighbouring buckets, so a program touches few of their pages. */
enum { REQUEST_BUCKETS = 1 << 20 };

typedef struct request {
    handle_t handle;
    struct request *next;
    uint64_t object, site, sequence;
    int32_t peer, tag;
    uint16_t call;
    struct operation *_Atomic operation;
    struct operation *partitioned; /* the same, also while another thread waits for it */
} request_t;

/* The caller's own array, which may be read only while that thread is in its call. */
typedef struct {
    _Alignas(64) const void *requests;
    int count;
} awaited_t;

extern INTERNAL request_t *_Atomic request_buckets[REQUEST_BUCKETS];
extern INTERNAL awaited_t awaited_by_slot[MAX_THREADS];

static inline request_t *_Atomic *requests_bucket(handle_t handle)
{
    return &request_buckets[(handle >> abi.handle_shift) % REQUEST_BUCKETS];
}

static inline request_t *requests_lookup(handle_t handle)
{
    request_t *request = atomic_load_explicit(requests_bucket(handle), memory_order_acquire);

    while (request && unlikely(request->handle != handle)) {
        request = request->next;
    }
    return request;
}

COLD request_t *requests_make(handle_t handle);

static inline request_t *requests_get(handle_t handle)
{
    request_t *request = requests_lookup(handle);

    return likely(request) ? request : requests_make(handle);
}

static inline request_t *requests_note_post(handle_t handle, call_t call, uint64_t object,
                                            int32_t peer, int32_t tag, uint64_t site)
{
    request_t *request = requests_get(handle);

    request->object = object;
    request->site = site;
    request->peer = peer;
    request->tag = tag;
    request->call = (uint16_t)call;
    return request;
}

static inline void requests_note_wait(const void *requests, int count)
{
    awaited_by_slot[thread_state.slot].requests = requests;
    awaited_by_slot[thread_state.slot].count = count;
}

/* A request that is complete already, with this status; with NULL, an empty one. */
handle_t requests_make_complete(const status_t *status);

/* Lists in the record what this thread, and each that is blocked in a wait, is waiting for. */
void requests_list_awaited(void);

#endif
