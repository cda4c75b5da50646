/* Sending active messages. Every fault on a message acts at its sender, which
 * is the only end that knows both ranks. */
#include "injector/runtime/quiet.h"
#include "injector/runtime/rest.h"
#include "injector/ucx/completion.h"
#include "injector/ucx/courier.h"
#include "injector/ucx/operations.h"

#include <stdlib.h>
#include <string.h>

/* A message that has been taken from UCP and is now the injector's to send. */
typedef struct {
    waiting_t waiting;
    uct_completion_t sent; /* for one too long to be copied by the transport */
    uint8_t id, wire_id;
    bool is_short;
    unsigned flags;
    size_t length;
    _Alignas(8) unsigned char data[];
} copy_t;

static size_t pack_copy(void *destination, void *argument)
{
    const copy_t *copy = argument;
    memcpy(destination, copy->data, copy->length);
    return copy->length;
}

static void free_when_sent(uct_completion_t *completion)
{
    free((char *)completion - offsetof(copy_t, sent));
}

static ssize_t transmit(link_t *link, copy_t *copy)
{
    const uct_iface_ops_t *real = &link->iface->real;
    uct_iov_t iov = {.buffer = copy->data, .length = copy->length, .count = 1};

    if (copy->is_short && copy->length >= sizeof(uint64_t)) {
        uint64_t header;
        memcpy(&header, copy->data, sizeof(header));
        return real->ep_am_short(link_ep(link), copy->id, header, copy->data + sizeof(header),
                                 (unsigned)(copy->length - sizeof(header)));
    }
    if (copy->length <= link->iface->max_bcopy) {
        ssize_t packed = real->ep_am_bcopy(link_ep(link), copy->id, pack_copy, copy, copy->flags);
        return packed < 0 ? packed : UCS_OK;
    }
    /* Only tcp has such messages, and it needs no registered memory. */
    copy->sent = (uct_completion_t){.func = free_when_sent, .count = 1};
    return real->ep_am_zcopy(link_ep(link), copy->id, NULL, 0, &iov, 1, copy->flags, &copy->sent);
}

static bool release(link_t *link, waiting_t *item, bool last)
{
    copy_t *copy = (copy_t *)item;
    ssize_t status = transmit(link, copy);

    /* After another error UCP has been told that the message went, so it stays
     * and is tried again, unless the endpoint is failed and destroyed. */
    if (status < 0 && !last) {
        return false;
    }
    courier_note_released();
    if (status != UCS_INPROGRESS) {
        free(copy);
    }
    return true;
}

static message_t message_on(const link_t *link, uint8_t id)
{
    return wire_message(iface_wire_id(link->iface, id));
}

static copy_t *copy_create(const link_t *link, uint8_t id, size_t length, unsigned flags)
{
    copy_t *copy = allocate(sizeof(*copy) + length);
    *copy = (copy_t){
        .id = id, .wire_id = iface_wire_id(link->iface, id), .length = length, .flags = flags};
    return copy;
}

static void hold(link_t *link, queue_id_t queue, copy_t *copy, uint64_t due, uint64_t quiet_ticket)
{
    copy->waiting = (waiting_t){.due = due,
                                .quiet_ticket = quiet_ticket,
                                .bytes = sizeof(*copy) + copy->length,
                                .release = release};
    courier_note_held();
    link_enqueue(link, queue, &copy->waiting);
}

static uint64_t due_after(const effect_t *effect)
{
    rest_announce_delay(effect->until_quiet ? 0 : effect->duration);
    return clock_after(effect->duration);
}

/* Sends now if nothing is ahead of it. An error is the transport's own. */
static ucs_status_t forward(link_t *link, copy_t *copy, uint64_t due, uint64_t quiet_ticket)
{
    if (due <= clock_now() && !link->queues[QUEUE_MESSAGES].head) {
        ssize_t status = transmit(link, copy);
        if (status == UCS_INPROGRESS) {
            return UCS_OK;
        }
        if (status != UCS_ERR_NO_RESOURCE) {
            free(copy);
            return (ucs_status_t)status;
        }
        link->is_full = true;
    }
    hold(link, QUEUE_MESSAGES, copy, due, quiet_ticket);
    return UCS_OK;
}

static void flip_bit(copy_t *copy, const effect_t *effect, uint64_t random)
{
    bool inside = effect->amount >= 0 && (size_t)effect->amount < copy->length;
    if (copy->length > 0) {
        copy->data[inside ? (size_t)effect->amount : copy->length - 1] ^=
            (unsigned char)(1U << random % 8);
    }
}

static ucs_status_t deliver(link_t *link, copy_t *copy, const firing_t *firing)
{
    const effect_t *delay = firing_for(firing, ACTION_HOLD);
    const effect_t *reorder = firing_for(firing, ACTION_REORDER);
    const effect_t *duplicate = firing_for(firing, ACTION_DUPLICATE);
    copy_t *twin = NULL;
    ucs_status_t status = UCS_OK;

    if (duplicate) {
        size_t size = sizeof(*copy) + copy->length;
        twin = memcpy(allocate(size), copy, size);
        wire_count_sent(wire_message(copy->wire_id), link->peer);
    }
    link_obstruct(link, firing);
    uint64_t due = delay ? due_after(delay) : 0;
    due = due > link->refused_until ? due : link->refused_until;
    due = due > link_clogged_until(link) ? due : link_clogged_until(link);
    if (reorder) {
        hold(link, QUEUE_STRAYS, copy, due_after(reorder), 0);
    } else {
        status = forward(link, copy, due,
                         delay && delay->until_quiet ? quiet_await(delay->duration) : 0);
    }
    if (twin && duplicate->duration) {
        hold(link, QUEUE_STRAYS, twin, due_after(duplicate), 0);
    } else if (twin) {
        forward(link, twin, due, 0);
    }
    return status;
}

/* Takes the copy over. Packing has moved UCP's state on, so from here the
 * message cannot be refused. */
static ucs_status_t send_copy(link_t *link, copy_t *copy)
{
    message_t message = wire_message(copy->wire_id);
    firing_t firing = {0};
    const effect_t *effect;

    link->is_granted = link->is_wiring_up = false;
    if (point_is_armed(point_of_send(message))) {
        point_hit(&(hit_t){.point = point_of_send(message),
                           .peer = link->peer,
                           .size = wire_transfer_size(copy->wire_id, copy->data, copy->length),
                           .step = STEP_AFTER_PACK},
                  &firing);
    }
    if (!message_may_be_spin(message) || firing.actions) {
        event_t *event = wire_log(EVENT_SENT, copy->wire_id, link->peer, copy->data, copy->length);

        event->worker = link->iface->worker_number;
        event->peer_worker = link->peer_worker;
    }
    wire_count_sent(message, link->peer);
    if (firing_for(&firing, ACTION_DROP)) {
        (void)SHARED_ADD(record->head.dropped, 1);
        free(copy);
        return UCS_OK;
    }
    if ((effect = firing_for(&firing, ACTION_CORRUPT))) {
        flip_bit(copy, effect, firing.random);
    }
    return deliver(link, copy, &firing);
}

static bool admit(link_t *link, uint8_t id)
{
    link->is_wiring_up = message_on(link, id) == MESSAGE_WIREUP;
    return link_admit(link, NEED_MESSAGE,
                      &(hit_t){.point = point_of_send(message_on(link, id)),
                               .peer = link->peer,
                               .step = STEP_BEFORE_PACK});
}

static COLD ucs_status_t send_gathered(link_t *link, uint8_t id, bool is_short,
                                       const uct_iov_t *header, const uct_iov_t *iov, size_t count,
                                       unsigned flags)
{
    INSIDE_GATE(link->iface->gate);

    if (!admit(link, id)) {
        return UCS_ERR_NO_RESOURCE;
    }

    size_t used = header ? header->length : 0;
    copy_t *copy = copy_create(link, id, used + iov_bytes(iov, count), flags);

    copy->is_short = is_short;
    if (used) {
        memcpy(copy->data, header->buffer, used);
    }
    for (size_t i = 0; i < count; i++) {
        if (iov_bytes(&iov[i], 1) > 0) {
            memcpy(copy->data + used, iov[i].buffer, iov_bytes(&iov[i], 1));
            used += iov_bytes(&iov[i], 1);
        }
    }
    return send_copy(link, copy);
}

static bool is_plain(const link_t *link, uint8_t id)
{
    return link_is_plain(link, point_of_send(message_on(link, id)));
}

static inline void note_sent(link_t *link, message_t message)
{
    link->is_backlogged = link->is_granted = false;
    link->is_connected = true;
    wire_count_sent(message, link->peer);
}

static COLD void log_short(const link_t *link, uint8_t id, uint64_t header, const void *payload,
                           unsigned length)
{
    uint64_t words[8] = {header};
    size_t kept = length < sizeof(words) - 8 ? length : sizeof(words) - 8;
    if (kept) {
        memcpy(&words[1], payload, kept);
    }
    wire_log(EVENT_SENT, id, link->peer, words, kept + 8);
}

static __attribute__((noinline)) ucs_status_t
send_any_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload, unsigned length)
{
    link_t *link = link_of(ep);

    if (!is_plain(link, id)) {
        uint64_t word = header;
        return send_gathered(link, id, true, &(uct_iov_t){.buffer = &word, .length = sizeof(word)},
                             &(uct_iov_t){.buffer = (void *)payload, .length = length, .count = 1},
                             1, 0);
    }
    ucs_status_t status = link->iface->real.ep_am_short(ep, id, header, payload, length);
    if (likely(status == UCS_OK)) {
        note_sent(link, message_on(link, id));
        if (unlikely(wire_always_logs(message_on(link, id)))) {
            log_short(link, id, header, payload, length);
        }
    }
    return status;
}

/* As few instructions as can be stand between a small message and its link. */
static ucs_status_t ep_am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                                unsigned length)
{
    link_t *link = link_if_known(ep);

    if (unlikely(id != AM_ID_EAGER_ONLY || !link || link->iface->is_programs ||
                 !link_is_plain(link, point_of_send(MESSAGE_EAGER)))) {
        return send_any_short(ep, id, header, payload, length);
    }
    ucs_status_t status =
        link->iface->real.ep_am_short(ep, AM_ID_EAGER_ONLY, header, payload, length);
    if (likely(status == UCS_OK)) {
        note_sent(link, MESSAGE_EAGER);
    }
    return status;
}

static ucs_status_t ep_am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *iov, size_t count)
{
    link_t *link = link_of(ep);

    if (!is_plain(link, id)) {
        return send_gathered(link, id, true, NULL, iov, count, 0);
    }
    ucs_status_t status = link->iface->real.ep_am_short_iov(ep, id, iov, count);
    if (status == UCS_OK) {
        note_sent(link, message_on(link, id));
    }
    return status;
}

typedef struct {
    uct_pack_callback_t pack;
    void *argument;
    const link_t *link;
    uint8_t id;
} packer_t;

static size_t pack_and_log(void *destination, void *argument)
{
    const packer_t *packer = argument;
    size_t length = packer->pack(destination, packer->argument);
    wire_log(EVENT_SENT, packer->id, packer->link->peer, destination, length);
    return length;
}

static COLD ssize_t send_packed(link_t *link, uint8_t id, uct_pack_callback_t pack, void *argument,
                                unsigned flags)
{
    INSIDE_GATE(link->iface->gate);

    if (!admit(link, id)) {
        return UCS_ERR_NO_RESOURCE;
    }

    copy_t *copy = copy_create(link, id, link->iface->max_bcopy, flags);
    size_t length = copy->length = pack(copy->data, argument);
    copy_t *trimmed = realloc(copy, sizeof(*copy) + length);
    ucs_status_t status = send_copy(link, trimmed ? trimmed : copy);
    return status == UCS_OK ? (ssize_t)length : status;
}

static ssize_t ep_am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *argument,
                           unsigned flags)
{
    link_t *link = link_of(ep);
    packer_t packer = {pack, argument, link, id};
    bool logs = wire_always_logs(message_on(link, id));

    if (!is_plain(link, id)) {
        return send_packed(link, id, pack, argument, flags);
    }
    ssize_t length = link->iface->real.ep_am_bcopy(ep, id, logs ? pack_and_log : pack,
                                                   logs ? &packer : argument, flags);
    link->is_wiring_up = length < 0 && message_on(link, id) == MESSAGE_WIREUP;
    if (length >= 0) {
        note_sent(link, message_on(link, id));
    }
    return length;
}

static ucs_status_t ep_am_zcopy(uct_ep_h ep, uint8_t id, const void *header, unsigned header_length,
                                const uct_iov_t *iov, size_t count, unsigned flags,
                                uct_completion_t *original)
{
    link_t *link = link_of(ep);
    uct_completion_t *completion =
        completion_wrap(link, original, POINT_DONE_SEND, iov_bytes(iov, count));
    ucs_status_t status;

    if (is_plain(link, id)) {
        status = link->iface->real.ep_am_zcopy(ep, id, header, header_length, iov, count, flags,
                                               completion);
        if (status >= 0) {
            note_sent(link, message_on(link, id));
        }
    } else {
        status = send_gathered(link, id, false,
                               &(uct_iov_t){.buffer = (void *)header, .length = header_length}, iov,
                               count, flags);
    }
    return completion_started(completion, status);
}

void messages_install(uct_iface_ops_t *ops)
{
    INSTALL(ops, ep_am_short);
    INSTALL(ops, ep_am_short_iov);
    INSTALL(ops, ep_am_bcopy);
    INSTALL(ops, ep_am_zcopy);
}
