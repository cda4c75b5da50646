/* MPI's requests: which call posted each, and which ones each thread waits for. Nothing is listed
 * in the record until the watcher looks, so a wait may take any number of them. */
#ifndef CHAOS_MPI_AWAITED_H
#define CHAOS_MPI_AWAITED_H

#include "injector/mpi/args.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"

/* MPI uses its handles again, and the entry with them. Only the posting thread writes it. */
typedef struct {
    pointer_node_t node;
    uint64_t object, site, sequence;
    int32_t peer, tag;
    uint16_t call;
} posted_t;

/* The caller's own array, which may be read only while that thread is in its call. */
typedef struct {
    _Alignas(64) const MPI_Request *requests;
    int count;
} awaited_t;

extern INTERNAL pointer_map_t posted_requests;
extern INTERNAL awaited_t awaited_by_slot[MAX_THREADS];

/* As MPI starts. */
void awaited_start(void);
/* It reads the request, and progresses nothing. */
bool request_is_complete(MPI_Request request);

static inline posted_t *awaited_note_post(MPI_Request request, call_t call, uint64_t object,
                                          int32_t peer, int32_t tag, uint64_t site)
{
    posted_t *posted = pointer_map_find(&posted_requests, request);

    posted = likely(posted) ? posted : pointer_map_get(&posted_requests, request, sizeof(*posted));
    posted->object = object;
    posted->site = site;
    posted->peer = peer;
    posted->tag = tag;
    posted->call = (uint16_t)call;
    return posted;
}

static inline void awaited_note_wait(const MPI_Request *requests, int count)
{
    awaited_by_slot[thread_state.slot].requests = requests;
    awaited_by_slot[thread_state.slot].count = count;
}

/* Lists in the record what this thread, and each that is blocked in a wait, is waiting for. */
void awaited_list(void);

#endif
