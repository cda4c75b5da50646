/* Hooks each UCT interface as it opens: its operations, its endpoints and its
 * receive handlers. */
#include "injector/ucx/link.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/operations.h"

#include <string.h>

static size_t query_max_bcopy(uct_iface_h handle)
{
    /* A later UCX may fill in more than this one's structure holds. */
    union {
        uct_iface_attr_t attributes;
        char room[2 * sizeof(uct_iface_attr_t)];
    } query;
    return REAL(uct_iface_query)(handle, &query.attributes) == UCS_OK
               ? query.attributes.cap.am.max_bcopy
               : 0;
}

static void hook(uct_iface_h handle, uct_worker_h worker, const char *transport)
{
    iface_t *iface = pointer_map_get(&ifaces, handle, sizeof(*iface));

    iface->real = handle->ops;
    iface->worker = worker;
    iface->max_bcopy = query_max_bcopy(handle);
    iface->gate = ucx_thread.gate = gate_of(worker);
    iface->connects_lazily = strcmp(transport, "tcp") == 0;
    iface->is_loopback = word_listed("self cuda_copy gdr_copy rocm_copy ze_copy", transport);
    iface->is_driven = false;
    iface->driver = UCS_CALLBACKQ_ID_NULL;
    iface->active = NULL;
    if (!iface->is_loopback &&
        !word_listed("posix sysv cma xpmem knem cuda_ipc rocm_ipc ze_ipc", transport)) {
        rank_set_flag(RANK_USES_NETWORK);
    }
    link_install(&handle->ops);
    messages_install(&handle->ops);
    rma_install(&handle->ops);
}

EXPORT ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker,
                                   const uct_iface_params_t *params,
                                   const uct_iface_config_t *config, uct_iface_h *handle)
{
    ucs_status_t status = REAL(uct_iface_open)(md, worker, params, config, handle);
    if (status == UCS_OK && ucx_is_hooked && (params->open_mode & UCT_IFACE_OPEN_MODE_DEVICE)) {
        hook(*handle, worker, params->mode.device.tl_name);
    }
    return status;
}

EXPORT ucs_status_t uct_ep_create(const uct_ep_params_t *params, uct_ep_h *ep)
{
    const iface_t *iface = params->field_mask & UCT_EP_PARAM_FIELD_IFACE
                               ? pointer_map_find(&ifaces, params->iface)
                               : NULL;
    INSIDE_GATE(iface ? iface->gate : NULL);
    ucs_status_t status = REAL(uct_ep_create)(params, ep);

    if (status == UCS_OK && iface) {
        link_open(*ep, ucx_thread.peer - 1);
    }
    return status;
}

static COLD ucs_status_t receive_slowly(const handler_t *handler, void *data, size_t length,
                                        unsigned flags)
{
    /* UCP may swap the handler while this one runs. */
    handler_t current = *handler;
    int32_t outer_peer = ucx_thread.peer;
    point_t point = point_of_recv(current.message);
    firing_t firing;

    if (!message_may_be_spin(current.message)) {
        wire_log(EVENT_RECEIVED, current.id, NO_PEER, data, length);
    }
    if (point_is_armed(point) &&
        point_hit(&(hit_t){.point = point,
                           .peer = NO_PEER,
                           .size = wire_transfer_size(current.id, data, length),
                           .unable = ucx_thread.worker ? 0 : 1U << ACTION_REENTER},
                  &firing)) {
        REAL(ucp_worker_progress)(ucx_thread.worker);
    }
    if (current.message == MESSAGE_WIREUP) {
        ucx_thread.peer = wire_rank_of_wireup(data, length) + 1;
    }
    ucs_status_t status = current.callback(current.argument, data, length, flags);
    ucx_thread.peer = outer_peer;
    return status;
}

static ALWAYS_INLINE void count_arrival(thread_entry_t *entry, message_t message)
{
    entry->activity += !message_may_be_spin(message);
    (void)SHARED_ADD(record->head.arrived[message], 1);
}

static __attribute__((noinline)) ucs_status_t receive_any(void *argument, void *data, size_t length,
                                                          unsigned flags)
{
    const handler_t *handler = argument;

    count_arrival(thread_self()->entry, handler->message);
    if (unlikely(RELAXED(links_owing_get_replies)) && handler->message == MESSAGE_PUT) {
        rank_set_flag(RANK_PUT_OVERTOOK);
    }
    if (wire_always_logs(handler->message) || point_is_armed(point_of_recv(handler->message))) {
        return receive_slowly(handler, data, length, flags);
    }
    return handler->callback(handler->argument, data, length, flags);
}

/* Small messages are the ones whose latency shows, so their path has no choices to make. */
static ucs_status_t receive_eager(void *argument, void *data, size_t length, unsigned flags)
{
    const handler_t *handler = argument;

    if (unlikely(!thread_state.is_caller) || point_is_armed(point_of_recv(MESSAGE_EAGER))) {
        return receive_any(argument, data, length, flags);
    }
    count_arrival(thread_state.entry, MESSAGE_EAGER);
    return handler->callback(handler->argument, data, length, flags);
}

/* One id has different handlers on different interfaces, and UCP swaps them as
 * an interface goes idle, so each is kept by interface and id. */
EXPORT ucs_status_t uct_iface_set_am_handler(uct_iface_h handle, uint8_t id,
                                             uct_am_callback_t callback, void *argument,
                                             uint32_t flags)
{
    iface_t *iface = pointer_map_find(&ifaces, handle);

    if (iface && callback && id < WIRE_IDS) {
        iface->handlers[id] = (handler_t){callback, argument, id, wire_messages[id]};
        callback = wire_message(id) == MESSAGE_EAGER ? receive_eager : receive_any;
        argument = &iface->handlers[id];
    }
    return REAL(uct_iface_set_am_handler)(handle, id, callback, argument, flags);
}
