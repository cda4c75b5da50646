#include "injector/ucx/late_put.h"

#include "injector/runtime/device.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/visit.h"
#include "injector/ucx/objects.h"

#include <pthread.h>
#include <stdlib.h>

/* A job may have one chance to go wrong, and on a busy host its target may be late for it. Later
 * holds are shorter, so that a long job is not made endless. */
#define FIRST_HOLD    (80 * MILLISECOND)
#define SHORTEST_HOLD (20 * MICROSECOND)

enum { MOST_HELD = 256, LARGEST_HELD = 16 << 20, HOLD_SHRINKS_BY = 8 };

typedef struct held {
    struct held *next;
    own_call_t call;
    ucp_worker_h worker;
    uint32_t spec;
    _Atomic ucs_status_t status; /* of a flush */
    _Atomic int holders;         /* UCP, and for a flush the program */
    _Alignas(16) char data[];    /* of a put; for a flush, the program's part of its request */
} held_call_t;

typedef struct {
    pointer_node_t node;
    held_call_t *_Atomic flush;
} request_t;

_Atomic uint32_t late_put_count;
atomic_bool late_put_has_requests;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static held_call_t *oldest;
static pointer_map_t own_requests;
static uint64_t due, hold = FIRST_HOLD;

static held_call_t *enqueue(const own_call_t *call, ucp_worker_h worker, size_t size)
{
    held_call_t *held = allocate(sizeof(*held) + size), **last = &oldest;

    *held = (held_call_t){.call = *call, .worker = worker, .status = UCS_INPROGRESS, .holders = 1};
    if (call->kind == OP_PUT) {
        memcpy(held->data, call->source, size);
    }
    pthread_mutex_lock(&lock);
    while (*last) {
        last = &(*last)->next;
    }
    if (!oldest) {
        due = clock_after(hold);
        rest_announce_delay(hold);
        hold -= hold > SHORTEST_HOLD ? hold / HOLD_SHRINKS_BY : 0;
    }
    *last = held;
    late_put_count++;
    pthread_mutex_unlock(&lock);
    return held;
}

static void let_go(held_call_t *held)
{
    if (--held->holders == 0) {
        free(held);
    }
}

static void on_done(void *request, ucs_status_t status, void *context)
{
    held_call_t *held = context;
    const own_call_t *call = &held->call;

    held->status = status;
    if (call->kind == OP_FLUSH && held->holders > 1 &&
        own_call_has(call, UCP_OP_ATTR_FIELD_CALLBACK)) {
        call->param.cb.send(held->data, status,
                            own_call_has(call, UCP_OP_ATTR_FIELD_USER_DATA) ? call->param.user_data
                                                                            : NULL);
    }
    if (request) {
        REAL(ucp_request_free)(request);
    }
    let_go(held);
}

static void make(held_call_t *held)
{
    const own_call_t *call = &held->call;
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = on_done,
                                 .user_data = held};
    ucs_status_ptr_t request =
        call->kind == OP_PUT
            ? REAL(ucp_put_nbx)(call->ep, held->data, call->bytes, call->address, call->key, &param)
        : call->ep ? REAL(ucp_ep_flush_nbx)(call->ep, &param)
                   : REAL(ucp_worker_flush_nbx)(call->worker, &param);

    if (!UCS_PTR_IS_PTR(request)) {
        on_done(NULL, UCS_PTR_STATUS(request), held);
    }
}

static held_call_t *take_oldest(ucp_worker_h worker)
{
    held_call_t **first = &oldest, *held;

    pthread_mutex_lock(&lock);
    while (*first && worker && (*first)->worker != worker) {
        first = &(*first)->next;
    }
    if ((held = *first)) {
        *first = held->next;
        late_put_count--;
    }
    pthread_mutex_unlock(&lock);
    return held;
}

void late_put_release(ucp_worker_h worker, bool only_due)
{
    for (held_call_t *held; (!only_due || clock_now() >= due) && (held = take_oldest(worker));) {
        make(held);
    }
}

static bool takes_put(const own_call_t *call, ucp_worker_h worker)
{
    firing_t firing;
    hit_t hit = {.point = POINT_UCP_OWN_PUT,
                 .peer = endpoint_of(call->ep)->peer,
                 .size = call->bytes,
                 .site = call->site,
                 .call = call->name};

    /* A put that is held is complete at once for its caller, which must allow that. */
    if (!point_is_armed(POINT_UCP_OWN_PUT) || !worker || !call->bytes ||
        call->bytes > LARGEST_HELD || own_call_has(call, UCP_OP_ATTR_FLAG_NO_IMM_CMPL) ||
        device_objection(call->source) || !point_hit(&hit, &firing)) {
        return false;
    }
    if (late_put_count >= MOST_HELD) {
        late_put_release(worker, false);
    }
    enqueue(call, worker, call->bytes)->spec = firing_for(&firing, ACTION_POSTPONE)->spec;
    return true;
}

static void *hold_flush(const own_call_t *call, const worker_t *worker)
{
    held_call_t *held = enqueue(call, (ucp_worker_h)worker->node.key, worker->request_size + 1);

    held->holders++;
    memset(held->data, 0, worker->request_size);
    if (worker->request_init) {
        worker->request_init(held->data);
    }
    ((request_t *)pointer_map_get(&own_requests, held->data, sizeof(request_t)))->flush = held;
    late_put_has_requests = true;
    return held->data;
}

static void note_overtaking(const own_call_t *call)
{
    pthread_mutex_lock(&lock);
    if (oldest && oldest->call.kind == OP_PUT) {
        remark_write(REMARK_FREEDOM, call->name, call->site, oldest->spec,
                     "it overtook a put whose flush had not completed");
    }
    pthread_mutex_unlock(&lock);
}

bool late_put_takes(const own_call_t *call, ucs_status_ptr_t *result)
{
    ucp_worker_h handle = call->worker ? call->worker : endpoint_of(call->ep)->worker;
    const worker_t *worker = pointer_map_find(&workers, handle);

    *result = NULL;
    if (call->kind == OP_PUT && takes_put(call, handle)) {
        return true;
    }
    if (!late_put_count || (!call->ep && call->kind != OP_FLUSH)) {
        return false;
    }
    if (call->kind == OP_FLUSH && worker && !own_call_has(call, UCP_OP_ATTR_FIELD_REQUEST)) {
        *result = hold_flush(call, worker);
        return true;
    }
    /* Only a message may pass. The order of other one-sided calls is kept, as transports do. */
    if (call->kind == OP_SEND || call->kind == OP_SYNC_SEND || call->kind == OP_AM ||
        call->kind == OP_STREAM_SEND) {
        note_overtaking(call);
    } else {
        late_put_release(handle, false);
    }
    return false;
}

bool late_put_find(const void *request, ucs_status_t *status, bool frees)
{
    request_t *own = pointer_map_find(&own_requests, request);
    held_call_t *flush = own ? own->flush : NULL;

    if (flush) {
        *status = flush->status;
    }
    if (flush && frees) {
        own->flush = NULL;
        let_go(flush);
    }
    return flush != NULL;
}
