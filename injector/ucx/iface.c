/* Hooks each UCT interface as it opens: its operations, its endpoints and its
 * receive handlers. */
#include "injector/ucx/directory.h"
#include "injector/ucx/link.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/operations.h"
#include "injector/ucx/plain_uct.h"

#include <string.h>

static void query_sizes(iface_t *iface, uct_iface_h handle)
{
    /* A later UCX may fill in more than this one's structure holds. */
    union {
        uct_iface_attr_t attributes;
        char room[2 * sizeof(uct_iface_attr_t)];
    } query = {0};

    REAL(uct_iface_query)(handle, &query.attributes);
    iface->max_bcopy = query.attributes.cap.am.max_bcopy;
    iface->address_length = query.attributes.iface_addr_len;
    iface->ep_address_length = query.attributes.ep_addr_len;
}

static void hook(uct_iface_h handle, uct_worker_h worker, const char *transport)
{
    iface_t *iface = pointer_map_get(&ifaces, handle, sizeof(*iface));

    iface->real = handle->ops;
    iface->worker = worker;
    query_sizes(iface, handle);
    iface->gate = ucx_thread.gate = gate_of(worker);
    iface->is_programs = iface->gate->is_programs;
    iface->worker_number = iface->is_programs ? 0 : ucx_thread.new_worker;
    iface->connects_lazily = strcmp(transport, "tcp") == 0;
    iface->takes_async_lock = strncmp(transport, "ud_", 3) == 0;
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
    if (iface->is_programs) {
        plain_uct_install(&handle->ops);
    }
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
        bool asks = !ucx_thread.peer && (params->field_mask & UCT_EP_PARAM_FIELD_IFACE_ADDR) &&
                    params->iface_addr;

        link_open(*ep, asks ? directory_find(params->iface_addr, iface->address_length)
                            : ucx_thread.peer - 1)
            ->peer_worker = ucx_thread.peer ? ucx_thread.peer_worker : 0;
    }
    return status;
}

EXPORT ucs_status_t uct_iface_get_address(uct_iface_h handle, uct_iface_addr_t *address)
{
    const iface_t *iface = pointer_map_find(&ifaces, handle);
    ucs_status_t status = REAL(uct_iface_get_address)(handle, address);

    if (status == UCS_OK && iface) {
        directory_enter(address, iface->address_length);
    }
    return status;
}

EXPORT ucs_status_t uct_ep_get_address(uct_ep_h ep, uct_ep_addr_t *address)
{
    const link_t *link = link_if_known(ep);
    ucs_status_t status = REAL(uct_ep_get_address)(ep, address);

    if (status == UCS_OK && link) {
        directory_enter(address, link->iface->ep_address_length);
    }
    return status;
}

static void learn_peer(uct_ep_h ep, const uct_ep_addr_t *address)
{
    link_t *link = link_if_known(ep);

    if (link && link->peer == NO_PEER) {
        link->peer = directory_find(address, link->iface->ep_address_length);
    }
}

EXPORT ucs_status_t uct_ep_connect_to_ep(uct_ep_h ep, const uct_device_addr_t *device,
                                         const uct_ep_addr_t *address)
{
    learn_peer(ep, address);
    return REAL(uct_ep_connect_to_ep)(ep, device, address);
}

/* From UCX 1.14 on. */
EXPORT ucs_status_t uct_ep_connect_to_ep_v2(uct_ep_h ep, const uct_device_addr_t *device,
                                            const uct_ep_addr_t *address, const void *params);
EXPORT ucs_status_t uct_ep_connect_to_ep_v2(uct_ep_h ep, const uct_device_addr_t *device,
                                            const uct_ep_addr_t *address, const void *params)
{
    learn_peer(ep, address);
    return REAL(uct_ep_connect_to_ep_v2)(ep, device, address, params);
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
                           .unable = ucx_thread.worker ? 0 : ACTION_BIT(ACTION_REENTER)},
                  &firing)) {
        REAL(ucp_worker_progress)(ucx_thread.worker);
    }
    if (current.message == MESSAGE_WIREUP) {
        owner_t sender = wire_owner_of_wireup(data, length);

        ucx_thread.peer = sender.rank + 1;
        ucx_thread.peer_worker = sender.worker;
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
        uint8_t wire_id = iface_wire_id(iface, id);

        iface->handlers[id] = (handler_t){callback, argument, wire_id, wire_messages[wire_id]};
        callback = wire_message(wire_id) == MESSAGE_EAGER ? receive_eager : receive_any;
        argument = &iface->handlers[id];
    }
    return REAL(uct_iface_set_am_handler)(handle, id, callback, argument, flags);
}
