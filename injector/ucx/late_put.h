/* late_put for a program that calls UCP itself. A put is copied and held, so that a later message
 * can overtake it, as one on another lane would. A flush behind it gets a request of ours, which
 * completes once the put and the real flush have. Any thread may call these; those that make calls
 * of UCP are for a thread that may use the worker. */
#ifndef CHAOS_UCX_LATE_PUT_H
#define CHAOS_UCX_LATE_PUT_H

#include "injector/runtime/symbols.h"
#include "injector/ucx/own.h"

/* How many puts and flushes are held. While there are none, only late_put_takes() need be called.
 */
extern INTERNAL _Atomic uint32_t late_put_count;

/* Before each call. If it has taken the call over, `result` is what that returns. */
bool late_put_takes(const own_call_t *call, ucs_status_ptr_t *result);
/* Makes the worker's held calls: with `only_due`, if their time has come. NULL is any worker. */
void late_put_release(ucp_worker_h worker, bool only_due);

static inline void late_put_release_all(ucp_worker_h worker)
{
    if (unlikely(RELAXED(late_put_count))) {
        late_put_release(worker, false);
    }
}

/* Set once the program has had a request of ours. */
extern INTERNAL atomic_bool late_put_has_requests;

COLD bool late_put_find(const void *request, ucs_status_t *status, bool frees);

/* Both are false for a request that is not ours. */
static inline bool late_put_status(const void *request, ucs_status_t *status)
{
    return unlikely(RELAXED(late_put_has_requests)) && late_put_find(request, status, false);
}

static inline bool late_put_free(const void *request)
{
    return unlikely(RELAXED(late_put_has_requests)) &&
           late_put_find(request, &(ucs_status_t){0}, true);
}

#endif
