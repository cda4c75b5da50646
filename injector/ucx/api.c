/* The public UCP operations. UCP's older entry points all lead to these. */
#include "injector/runtime/thread.h"
#include "injector/sites/calls.h"
#include "injector/ucx/audit.h"
#include "injector/ucx/deferred.h"
#include "injector/ucx/late_put.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/requests.h"

static _Atomic uint64_t flush_epoch = 1;

static inline uint64_t bytes_of(size_t count, const ucp_request_param_t *param)
{
    bool has_type = (param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) &&
                    (param->datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG;
    return has_type ? count * (param->datatype >> UCP_DATATYPE_SHIFT) : count;
}

static bool is_contiguous(const ucp_request_param_t *param)
{
    return !(param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) ||
           (param->datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG;
}

/* 0 for a type with gaps, whose count is one of items. */
static inline uint64_t known_bytes(size_t count, const ucp_request_param_t *param)
{
    return is_contiguous(param) ? bytes_of(count, param) : 0;
}

/* False if the call is not the program's own. */
static bool describe(own_call_t *own, const site_call_t *call, size_t count,
                     const ucp_request_param_t *param)
{
    own->name = call->name;
    own->site = call->visit.site ? call->visit.site->note->address : 0;
    own->bytes = known_bytes(count, param);
    own->param = *param;
    return own->site != 0;
}

static inline op_entry_t op_of(ucs_status_ptr_t request, op_kind_t kind, const endpoint_t *endpoint,
                               uint64_t bytes, uint64_t tag, uint64_t tag_mask)
{
    return (op_entry_t){.request = (uintptr_t)request,
                        .kind = (uint8_t)kind,
                        .peer = endpoint->peer,
                        .peer_worker = endpoint->peer_worker,
                        .bytes = bytes,
                        .tag = tag,
                        .tag_mask = tag_mask};
}

/* A flush ends without its peer once the operation has been served, so a peer
 * that is to stall during the flush must begin here. */
static inline void open_epoch(ucp_ep_h ep, uint64_t bytes)
{
    if (point_is_armed(POINT_FLUSH_EPOCH)) {
        endpoint_t *endpoint = pointer_map_find(&endpoints, ep);
        if (endpoint && endpoint->epoch != flush_epoch && endpoint->peer != NO_PEER &&
            endpoint->peer != rank_self) {
            endpoint->epoch = flush_epoch;
            point_pass(POINT_FLUSH_EPOCH, endpoint->peer, bytes);
        }
    }
}

static inline void close_epoch(void)
{
    if (point_is_armed(POINT_FLUSH_EPOCH)) {
        flush_epoch++;
    }
}

static inline bool is_in_callers_memory(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST;
}

/* The size is worked out only behind the gate. */
static inline void pass_if_armed(point_t point, ucp_ep_h ep, size_t count,
                                 const ucp_request_param_t *param)
{
    if (point_is_armed(point)) {
        point_pass(point, endpoint_of(ep)->peer, bytes_of(count, param));
    }
}

/* A callback inside the program's own call of UCP may make further ones. */
static inline bool is_in_mpi(void)
{
    return thread_state.visit && thread_state.entry && call_is_mpi(thread_state.entry->call);
}

#define PLAINLY(real, ...) real(__VA_ARGS__)
#define DEFERRING(real, ...)                                                                       \
    (unlikely(deferred_is_needed(mask)) ? deferred_receive(real, __VA_ARGS__) : real(__VA_ARGS__))

/* An operation that may return a request. Of `ep` and `owner`, its worker, one is NULL. */
#define REQUEST(...) REQUEST_MADE(PLAINLY, __VA_ARGS__)
#define REQUEST_MADE(how, name, api, kind, ep, owner, count, tag, mask, before, roles, parameters, \
                     arguments)                                                                    \
    DEFINE_REAL(ucs_status_ptr_t, name, (UNPACK parameters, const ucp_request_param_t *param),     \
                (UNPACK arguments, param))                                                         \
    static ALWAYS_INLINE ucs_status_ptr_t make_##name(UNPACK parameters,                           \
                                                      const ucp_request_param_t *param)            \
    {                                                                                              \
        pass_if_armed(point_of_enter(API_##api), ep, count, param);                                \
        (before);                                                                                  \
        ucs_status_ptr_t request = how(RELAXED(real_##name), UNPACK arguments, param);             \
        if (UCS_PTR_IS_PTR(request)) {                                                             \
            const endpoint_t *endpoint = endpoint_of(ep);                                          \
            requests_add(                                                                          \
                op_of(request, OP_##kind, endpoint, known_bytes(count, param), tag, mask),         \
                (owner) ? (owner) : endpoint->worker, is_in_callers_memory(param));                \
        } else if (OP_##kind == OP_RECV && UCS_PTR_IS_ERR(request)) {                              \
            record->head.truncated.room = known_bytes(count, param);                               \
        }                                                                                          \
        pass_if_armed(point_of_leave(API_##api), ep, count, param);                                \
        return request;                                                                            \
    }                                                                                              \
    static COLD ucs_status_ptr_t follow_##name(uint64_t caller, UNPACK parameters,                 \
                                               const ucp_request_param_t *param)                   \
    {                                                                                              \
        FOLLOWED site_call_t call = {{0}, caller, #name, .call = CALL_nothing};                    \
        call_begin(&call);                                                                         \
        own_call_t own = {NULL, 0, OP_##kind, ep, owner, UNPACK roles};                            \
        ucs_status_ptr_t request = NULL;                                                           \
        if (!describe(&own, &call, count, param)) {                                                \
            request = make_##name(UNPACK arguments, param);                                        \
        } else {                                                                                   \
            audited_t *audited = audit_call(&own);                                                 \
            if (!late_put_takes(&own, &request)) {                                                 \
                request = make_##name(UNPACK arguments, &own.param);                               \
            }                                                                                      \
            audit_request(audited, request);                                                       \
        }                                                                                          \
        call_succeed(&call, 0);                                                                    \
        return request;                                                                            \
    }                                                                                              \
    EXPORT ucs_status_ptr_t name(UNPACK parameters, const ucp_request_param_t *param)              \
    {                                                                                              \
        return calls_are_followed() && !is_in_mpi()                                                \
                   ? follow_##name((uintptr_t)CALLER, UNPACK arguments, param)                     \
                   : make_##name(UNPACK arguments, param);                                         \
    }

#define PLAIN(type, name, api, ep, before, parameters, arguments)                                  \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        api_enter(API_##api, ep, 0);                                                               \
        (before);                                                                                  \
        type result = REAL(name)(UNPACK arguments);                                                \
        api_leave(API_##api, ep, 0);                                                               \
        return result;                                                                             \
    }

#define NOTHING  (void)0
#define READS    (.source = buffer)
#define NO_ROLES (.source = NULL)
#define SOURCE   ucp_ep_h ep, const void *buffer, size_t count
#define REMOTE   uint64_t address, ucp_rkey_h key

/* clang-format off */
REQUEST(ucp_tag_send_nbx, TAG_SEND, SEND, ep, NULL, count, tag, 0, NOTHING, READS,
        (SOURCE, ucp_tag_t tag), (ep, buffer, count, tag))
REQUEST(ucp_tag_send_sync_nbx, TAG_SEND, SYNC_SEND, ep, NULL, count, tag, 0, NOTHING, READS,
        (SOURCE, ucp_tag_t tag), (ep, buffer, count, tag))
REQUEST_MADE(DEFERRING, ucp_tag_recv_nbx, TAG_RECV, RECV, NULL, worker, count, tag, mask, NOTHING, NO_ROLES,
        (ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag, ucp_tag_t mask),
        (worker, buffer, count, tag, mask))
REQUEST(ucp_tag_msg_recv_nbx, MSG_RECV, MATCHED_RECV, NULL, worker, count, 0, 0, NOTHING, NO_ROLES,
        (ucp_worker_h worker, void *buffer, size_t count, ucp_tag_message_h message),
        (worker, buffer, count, message))
REQUEST(ucp_put_nbx, PUT, PUT, ep, NULL, count, 0, 0, open_epoch(ep, count), (.source = buffer, .address = address, .key = key),
        (SOURCE, REMOTE), (ep, buffer, count, address, key))
REQUEST(ucp_get_nbx, GET, GET, ep, NULL, count, 0, 0, open_epoch(ep, count), (.key = key),
        (ucp_ep_h ep, void *buffer, size_t count, REMOTE), (ep, buffer, count, address, key))
REQUEST(ucp_atomic_op_nbx, ATOMIC, ATOMIC, ep, NULL, count, 0, 0, NOTHING, (.key = key),
        (ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer, size_t count, REMOTE),
        (ep, opcode, buffer, count, address, key))
REQUEST(ucp_am_send_nbx, AM_SEND, AM, ep, NULL, count, 0, 0, NOTHING, READS,
        (ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
         const void *buffer, size_t count),
        (ep, id, header, header_length, buffer, count))
REQUEST(ucp_am_recv_data_nbx, AM_RECV, AM, NULL, worker, count, 0, 0, NOTHING, NO_ROLES,
        (ucp_worker_h worker, void *descriptor, void *buffer, size_t count),
        (worker, descriptor, buffer, count))
REQUEST(ucp_stream_send_nbx, STREAM_SEND, STREAM_SEND, ep, NULL, count, 0, 0, NOTHING, READS,
        (SOURCE), (ep, buffer, count))
REQUEST(ucp_stream_recv_nbx, STREAM_RECV, STREAM_RECV, ep, NULL, count, 0, 0, NOTHING, NO_ROLES,
        (ucp_ep_h ep, void *buffer, size_t count, size_t *length), (ep, buffer, count, length))
REQUEST(ucp_ep_flush_nbx, EP_FLUSH, FLUSH, ep, NULL, 0, 0, 0, close_epoch(), NO_ROLES, (ucp_ep_h ep), (ep))
REQUEST(ucp_worker_flush_nbx, WORKER_FLUSH, FLUSH, NULL, worker, 0, 0, 0, close_epoch(), NO_ROLES,
        (ucp_worker_h worker), (worker))
REQUEST(ucp_ep_close_nbx, EP_CLOSE, CLOSE, ep, NULL, 0, 0, 0, thread_note_activity(), NO_ROLES,
        (ucp_ep_h ep), (ep))

PLAIN(ucs_status_t, ucp_worker_fence, FENCE, NULL, late_put_release_all(worker), (ucp_worker_h worker), (worker))
PLAIN(ucs_status_t, ucp_worker_arm, ARM, NULL, late_put_release_all(worker), (ucp_worker_h worker), (worker))
PLAIN(ucs_status_t, ucp_mem_map, MEM_MAP, NULL, NOTHING,
      (ucp_context_h context, const ucp_mem_map_params_t *params, ucp_mem_h *memory),
      (context, params, memory))
PLAIN(ucs_status_t, ucp_mem_unmap, MEM_UNMAP, NULL, NOTHING,
      (ucp_context_h context, ucp_mem_h memory), (context, memory))

/* clang-format on */

EXPORT ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t mask,
                                          int remove, ucp_tag_recv_info_t *info)
{
    if (unlikely(thread_state.wants_probe_tag)) {
        thread_state.wants_probe_tag[0] = tag;
        thread_state.wants_probe_tag[1] = mask;
        return NULL;
    }
    api_enter(API_TAG_PROBE, NULL, 0);
    ucp_tag_message_h message = REAL(ucp_tag_probe_nb)(worker, tag, mask, remove, info);
    api_leave(API_TAG_PROBE, NULL, 0);
    return message;
}

EXPORT ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *buffer, ucp_rkey_h *key)
{
    api_enter(API_RKEY_UNPACK, ep, 0);
    ucs_status_t status = REAL(ucp_ep_rkey_unpack)(ep, buffer, key);

    if (status == UCS_OK) {
        audit_key_made(*key, ep, (uintptr_t)CALLER);
    }
    api_leave(API_RKEY_UNPACK, ep, 0);
    return status;
}

EXPORT void ucp_rkey_destroy(ucp_rkey_h key)
{
    api_enter(API_RKEY_DESTROY, NULL, 0);
    late_put_release_all(NULL);
    audit_key_destroyed(key);
    REAL(ucp_rkey_destroy)(key);
    api_leave(API_RKEY_DESTROY, NULL, 0);
}

EXPORT void ucp_request_cancel(ucp_worker_h worker, void *request)
{
    api_enter(API_REQUEST_CANCEL, NULL, 0);
    if (!late_put_status(request, &(ucs_status_t){0})) {
        REAL(ucp_request_cancel)(worker, request);
    }
    api_leave(API_REQUEST_CANCEL, NULL, 0);
}

static inline void release(void *request, void (*real)(void *), bool keeps_callback)
{
    uint64_t bytes;

    audit_release(request, keeps_callback);
    if (late_put_free(request)) {
        return;
    }
    api_enter(API_REQUEST_FREE, NULL, 0);
    if (requests_remove(request, &bytes) &&
        unlikely(REAL(ucp_request_check_status)(request) == UCS_ERR_MESSAGE_TRUNCATED)) {
        requests_note_truncation(request, bytes);
    }
    real(request);
    api_leave(API_REQUEST_FREE, NULL, 0);
}

EXPORT void ucp_request_free(void *request)
{
    release(request, REAL(ucp_request_free), false);
}

EXPORT void ucp_request_release(void *request)
{
    release(request, REAL(ucp_request_release), true);
}

/* A request in the caller's own memory is never freed, only seen to be done. */
EXPORT ucs_status_t ucp_request_check_status(void *request)
{
    ucs_status_t status;
    uint64_t bytes;

    if (late_put_status(request, &status)) {
        return status;
    }
    status = REAL(ucp_request_check_status)(request);

    if (status != UCS_INPROGRESS && requests_remove(request, &bytes) &&
        unlikely(status == UCS_ERR_MESSAGE_TRUNCATED)) {
        requests_note_truncation(request, bytes);
    }
    return status;
}

EXPORT int ucp_request_is_completed(void *request)
{
    ucs_status_t status;

    return late_put_status(request, &status) ? status != UCS_INPROGRESS
                                             : REAL(ucp_request_is_completed)(request);
}

/* pml/ucx polls a blocking receive with this. One that failed at once has noted its room already.
 */
DEFINE_REAL(ucs_status_t, ucp_request_test, (void *request, ucp_tag_recv_info_t *info),
            (request, info))
EXPORT ucs_status_t ucp_request_test(void *request, ucp_tag_recv_info_t *info)
{
    ucs_status_t status;

    if (late_put_status(request, &status)) {
        return status;
    }
    status = RELAXED(real_ucp_request_test)(request, info);

    if (unlikely(status == UCS_ERR_MESSAGE_TRUNCATED)) {
        uint64_t bytes;

        requests_note_truncation(
            request, requests_remove(request, &bytes) ? bytes : record->head.truncated.room);
    }
    return status;
}

/* The two flushes that block inside UCP. */
static thread_entry_t *begin_flush(call_t call, api_t api, ucp_ep_h ep)
{
    api_enter(api, ep, 0);
    close_epoch();
    late_put_release_all(endpoint_of(ep)->worker);
    return thread_enter(call, 0, endpoint_of(ep)->peer, 0);
}

EXPORT ucs_status_t ucp_worker_flush(ucp_worker_h worker)
{
    thread_entry_t *entry = begin_flush(CALL_ucp_worker_flush, API_WORKER_FLUSH, NULL);
    ucs_status_t status = REAL(ucp_worker_flush)(worker);
    thread_leave(entry);
    api_leave(API_WORKER_FLUSH, NULL, 0);
    return status;
}

EXPORT ucs_status_t ucp_ep_flush(ucp_ep_h ep)
{
    thread_entry_t *entry = begin_flush(CALL_ucp_ep_flush, API_EP_FLUSH, ep);
    ucs_status_t status = REAL(ucp_ep_flush)(ep);
    thread_leave(entry);
    api_leave(API_EP_FLUSH, ep, 0);
    return status;
}
