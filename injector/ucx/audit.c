#include "injector/ucx/audit.h"

#include "injector/runtime/device.h"
#include "injector/runtime/remark.h"
#include "injector/sites/violation.h"
#include "injector/ucx/late_put.h"
#include "injector/ucx/objects.h"
#include "protocol/hash.h"

#include <pthread.h>
#include <stdlib.h>

/* So many reconnects must each have left something behind. A program may clean up a little late. */
enum { RECONNECTS_TO_GROW = 3 };

/* One connection. UCP uses an endpoint's address again, so these are never freed. */
typedef struct {
    uint64_t closed_at; /* a site */
    bool is_closed, has_failed;
    uint32_t reconnect; /* how many there had been when it failed or was closed */
} connection_t;

/* An endpoint, a remote key or a request, by its address. */
typedef struct {
    pointer_node_t node;
    connection_t *connection; /* NULL if it has none, or is gone */
    const char *call;
    uint64_t site;
    audited_t *request;
} handle_entry_t;

struct audited {
    const char *call;
    uint64_t site, bytes, hash;
    const void *source;
    op_kind_t kind;
    ucp_worker_h worker;
    connection_t *connection;
    ucp_send_nbx_callback_t callback; /* the program's */
    void *argument;
    atomic_bool is_done; /* or released with its callback to come: the second of those frees it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pointer_map_t held_endpoints, held_keys, held_requests;
static atomic_bool is_on, sees_all_endpoints = true;
static uint32_t reconnects;
static bool has_lost_connection; /* since the latest endpoint was made */

static __attribute__((format(printf, 4, 5))) void
refuse(const char *call, uint64_t site, const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    violation_report((violation_t){POINT_UCP_OWN_WORKER, call, site, remedy, BREACH_FORBIDDEN},
                     format, arguments);
    va_end(arguments);
}

void audit_start(void)
{
    if (point_is_armed(POINT_UCP_OWN_WORKER) &&
        point_hit(&(hit_t){.point = POINT_UCP_OWN_WORKER, .peer = NO_PEER, .joint_number = 1},
                  &(firing_t){0})) {
        device_look_for_drivers();
        point_needs_sites = is_on = true;
    }
}

static connection_t *connection_of(ucp_ep_h ep)
{
    const handle_entry_t *held = ep ? pointer_map_find(&held_endpoints, ep) : NULL;

    return held ? held->connection : NULL;
}

static bool is_dead(const connection_t *connection)
{
    return connection && (connection->is_closed || connection->has_failed);
}

static void check_handles(const own_call_t *call, const connection_t *connection)
{
    const handle_entry_t *key = call->key ? pointer_map_find(&held_keys, call->key) : NULL;

    if (connection && connection->is_closed && sees_all_endpoints) {
        remark_write(REMARK_COUNTERPART, "ucp_ep_close_nbx", connection->closed_at, 0, "%s", "");
        refuse(call->name, call->site,
               "close an endpoint in one place, and forget it there; an error callback should only "
               "set a flag",
               "%s was given an endpoint that had been closed", call->name);
    }
    if (key && key->connection != connection && is_dead(key->connection)) {
        remark_write(REMARK_COUNTERPART, key->call, key->site, 0, "%s", "");
        refuse(call->name, call->site,
               "destroy a peer's keys with its endpoint, and get its keys and addresses anew after "
               "a reconnect",
               "%s was given a remote key of an earlier connection", call->name);
    }
}

/* The program may change the buffer as soon as it knows, so the check comes before its callback. */
static void on_completion(void *request, ucs_status_t status, void *context)
{
    audited_t *audited = context;
    ucp_send_nbx_callback_t callback = audited->callback;
    void *argument = audited->argument;

    if (status == UCS_OK && hash_bytes(0, audited->source, audited->bytes) != audited->hash) {
        refuse(audited->call, audited->site,
               "leave the buffer alone until the request has completed",
               "the buffer of %s was written while its request was pending", audited->call);
    }
    if (atomic_exchange(&audited->is_done, true)) {
        free(audited);
    }
    if (callback) {
        callback(request, status, argument);
    }
}

audited_t *audit_call(own_call_t *call)
{
    connection_t *connection = is_on ? connection_of(call->ep) : NULL;

    if (!is_on) {
        return NULL;
    }
    check_handles(call, connection);
    if (connection && call->kind == OP_CLOSE) {
        connection->reconnect = connection->has_failed ? connection->reconnect : reconnects;
        connection->closed_at = call->site;
        connection->is_closed = true;
        has_lost_connection |= own_call_has(call, UCP_OP_ATTR_FIELD_FLAGS) &&
                               call->param.flags & UCP_EP_CLOSE_FLAG_FORCE;
    }
    if (own_call_has(call, UCP_OP_ATTR_FIELD_REQUEST)) {
        return NULL; /* nothing tells when the program is done with it */
    }

    audited_t *audited = allocate(sizeof(*audited));
    *audited = (audited_t){call->name, call->site, .kind = call->kind, .connection = connection,
                           .worker = call->worker ? call->worker : endpoint_of(call->ep)->worker};
    if (call->source && call->bytes && !device_objection(call->source)) {
        audited->source = call->source;
        audited->bytes = call->bytes;
        audited->hash = hash_bytes(0, call->source, call->bytes);
        audited->callback =
            own_call_has(call, UCP_OP_ATTR_FIELD_CALLBACK) ? call->param.cb.send : NULL;
        audited->argument =
            own_call_has(call, UCP_OP_ATTR_FIELD_USER_DATA) ? call->param.user_data : NULL;
        call->param.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
        call->param.cb.send = on_completion;
        call->param.user_data = audited;
    }
    return audited;
}

static void hold(pointer_map_t *map, const void *object, handle_entry_t fresh)
{
    handle_entry_t *held = pointer_map_get(map, object, sizeof(*held));

    pthread_mutex_lock(&lock);
    free(held->request);
    held->connection = fresh.connection;
    held->call = fresh.call;
    held->site = fresh.site;
    held->request = fresh.request;
    pthread_mutex_unlock(&lock);
}

void audit_request(audited_t *audited, ucs_status_ptr_t request)
{
    if (audited && UCS_PTR_IS_PTR(request) && !audited->is_done) {
        hold(&held_requests, request,
             (handle_entry_t){
                 .connection = audited->connection, audited->call, audited->site, audited});
    } else {
        free(audited);
    }
}

void audit_release(const void *request, bool keeps_callback)
{
    handle_entry_t *held =
        unlikely(RELAXED(is_on)) ? pointer_map_find(&held_requests, request) : NULL;

    if (held) {
        pthread_mutex_lock(&lock);
        if (keeps_callback && held->request && held->request->source &&
            !atomic_exchange(&held->request->is_done, true)) {
            held->request = NULL;
        }
        pthread_mutex_unlock(&lock);
        hold(&held_requests, request, (handle_entry_t){0});
    }
}

/* A closed endpoint is UCP's to free. */
static void check_growth(pointer_map_t *map, const char *what, const char *remedy)
{
    uint32_t seen[RECONNECTS_TO_GROW], count = 0;

    for (const handle_entry_t *held = NULL; (held = pointer_map_next(map, held));) {
        const connection_t *connection = held->connection;
        bool is_new = is_dead(connection) && !(map == &held_endpoints && connection->is_closed);

        for (uint32_t i = 0; is_new && i < count; i++) {
            is_new = seen[i] != connection->reconnect;
        }
        if (is_new) {
            seen[count++] = connection->reconnect;
        }
        if (count == RECONNECTS_TO_GROW) {
            refuse(held->call, held->site, remedy,
                   "%s grow with each reconnect: %d lost connections have left theirs behind", what,
                   RECONNECTS_TO_GROW);
            return;
        }
    }
}

void audit_endpoint_made(ucp_ep_h ep, uint64_t site)
{
    if (!is_on) {
        return;
    }

    connection_t *connection = allocate(sizeof(*connection));
    *connection = (connection_t){0};
    hold(&held_endpoints, ep, (handle_entry_t){.connection = connection, "ucp_ep_create", site});
    if (has_lost_connection) {
        has_lost_connection = false;
        reconnects++;
        check_growth(&held_endpoints, "endpoints", "close an endpoint also after it has failed");
        check_growth(&held_keys, "remote keys",
                     "destroy a peer's keys before its endpoint is closed");
        check_growth(&held_requests, "requests", "free each request, also one that has failed");
    }
}

void audit_endpoint_failed(ucp_ep_h ep)
{
    connection_t *connection = connection_of(ep);

    if (connection && !is_dead(connection)) {
        connection->has_failed = has_lost_connection = true;
        connection->reconnect = reconnects;
    }
}

void audit_key_made(ucp_rkey_h key, ucp_ep_h ep, uint64_t site)
{
    if (is_on) {
        hold(&held_keys, key,
             (handle_entry_t){.connection = connection_of(ep), "ucp_ep_rkey_unpack", site});
    }
}

void audit_key_destroyed(ucp_rkey_h key)
{
    if (is_on) {
        hold(&held_keys, key, (handle_entry_t){0});
    }
}

void audit_worker_destroyed(ucp_worker_h worker)
{
    for (const handle_entry_t *held = NULL;
         is_on && (held = pointer_map_next(&held_requests, held));) {
        const audited_t *request = held->request;

        if (!request || request->worker != worker) {
            continue;
        }
        if (request->kind != OP_CLOSE && !late_put_status(held->node.key, &(ucs_status_t){0}) &&
            !REAL(ucp_request_is_completed)((void *)held->node.key)) {
            refuse(request->call, request->site,
                   "wait for it, cancel it, or close its endpoint, before the worker is destroyed",
                   "a request of %s never completed", request->call);
        }
        hold(&held_requests, held->node.key, (handle_entry_t){0});
    }
}

/* UCP makes some endpoints by itself, perhaps where a closed one was. */
typedef struct {
    ucp_am_recv_callback_t callback;
    void *argument;
} am_handler_t;

static ucs_status_t on_message(void *context, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    const am_handler_t *handler = context;
    const connection_t *connection =
        param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP ? connection_of(param->reply_ep) : NULL;

    if (connection && connection->is_closed) {
        hold(&held_endpoints, param->reply_ep, (handle_entry_t){0});
    }
    return handler->callback(handler->argument, header, header_length, data, length, param);
}

EXPORT ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
                                                   const ucp_am_handler_param_t *param)
{
    ucp_am_handler_param_t own = *param;

    if (is_on && own.field_mask & UCP_AM_HANDLER_PARAM_FIELD_CB && own.cb) {
        am_handler_t *handler = allocate(sizeof(*handler));

        *handler = (am_handler_t){own.cb,
                                  own.field_mask & UCP_AM_HANDLER_PARAM_FIELD_ARG ? own.arg : NULL};
        own.field_mask |= UCP_AM_HANDLER_PARAM_FIELD_ARG;
        own.cb = on_message;
        own.arg = handler;
    }
    return REAL(ucp_worker_set_am_recv_handler)(worker, &own);
}

/* These older interfaces give the program endpoints that we do not see. */
EXPORT ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id,
                                              ucp_am_callback_t callback, void *argument,
                                              uint32_t flags)
{
    sees_all_endpoints = false;
    return REAL(ucp_worker_set_am_handler)(worker, id, callback, argument, flags);
}

EXPORT ucs_status_t ucp_listener_create(ucp_worker_h worker, const ucp_listener_params_t *params,
                                        ucp_listener_h *listener)
{
    sees_all_endpoints =
        sees_all_endpoints && !(params->field_mask & UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER);
    return REAL(ucp_listener_create)(worker, params, listener);
}
