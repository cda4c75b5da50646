#include "injector/ucx/wire.h"

#include "injector/runtime/pointer_map.h"

#include <string.h>

enum {
    OLDEST_MINOR = 13,
    NEWEST_MINOR = 22,
    UUID_MARK = 0xc4,
    UUID_RANK_BITS = 16,
    UUID_MARK_SHIFT = 24,
    ADDRESS_HAS_UUID = 1 << 1,
    SIZE_CACHE_BITS = 9
};

/* clang-format off */
const uint8_t wire_messages[WIRE_IDS] = {
    [0] = MESSAGE_OTHER,
    [AM_ID_WIREUP] = MESSAGE_WIREUP,
    [AM_ID_EAGER_ONLY ... AM_ID_EAGER_MIDDLE] = MESSAGE_EAGER,
    [AM_ID_EAGER_MIDDLE + 1] = MESSAGE_OTHER,
    [AM_ID_EAGER_SYNC_ONLY ... AM_ID_EAGER_SYNC_FIRST] = MESSAGE_EAGER,
    [AM_ID_EAGER_SYNC_ACK] = MESSAGE_SYNC_ACK,
    [AM_ID_RNDV_RTS] = MESSAGE_RTS,
    [AM_ID_RNDV_ATS] = MESSAGE_ATS,
    [AM_ID_RNDV_RTR] = MESSAGE_RTR,
    [AM_ID_RNDV_DATA] = MESSAGE_DATA,
    [AM_ID_RNDV_DATA + 1] = MESSAGE_OTHER,
    [AM_ID_OFFLOAD_SYNC_ACK] = MESSAGE_SYNC_ACK,
    [AM_ID_STREAM_DATA] = MESSAGE_STREAM,
    [AM_ID_RNDV_ATP] = MESSAGE_ATP,
    [AM_ID_PUT] = MESSAGE_PUT,
    [AM_ID_GET_REQ] = MESSAGE_GET_REQ,
    [AM_ID_GET_REP] = MESSAGE_GET_REP,
    [AM_ID_ATOMIC_REQ] = MESSAGE_ATOMIC_REQ,
    [AM_ID_ATOMIC_REP] = MESSAGE_ATOMIC_REP,
    [AM_ID_CMPL] = MESSAGE_CMPL,
    [AM_ID_AM_SINGLE ... AM_ID_AM_MIDDLE_PSN] = MESSAGE_USER,
    [AM_ID_AM_MIDDLE_PSN + 1 ... WIRE_IDS - 1] = MESSAGE_OTHER};
/* clang-format on */

/* An ATS or an ATP holds no size, so the one in the RTS or RTR is kept. */
static struct {
    _Atomic uint64_t id, bytes;
} sizes[1 << SIZE_CACHE_BITS];

static _Atomic uint8_t unanswered[MAX_RANKS];

bool wire_knows_version(unsigned major, unsigned minor)
{
    return major == 1 && minor >= OLDEST_MINOR;
}

bool wire_was_tested_on(unsigned minor)
{
    return minor <= NEWEST_MINOR;
}

static uint64_t word_at(const void *data, size_t length, size_t offset)
{
    uint64_t word = 0;
    if (offset + sizeof(word) <= length) {
        memcpy(&word, (const char *)data + offset, sizeof(word));
    }
    return word;
}

/* A field of the message in `data`; 0 if it is too short to have one. */
#define FIELD(header, name) word_at(data, length, offsetof(header, name))

uint64_t wire_stamp_uuid(uint64_t uuid, uint8_t worker)
{
    return uuid << 32 | (uint64_t)UUID_MARK << UUID_MARK_SHIFT |
           (uint64_t)worker << UUID_RANK_BITS | (uint64_t)rank_self;
}

owner_t wire_owner_of_address(const void *address)
{
    const uint8_t *bytes = address;
    bool is_first_version = (bytes[0] & 0xf) == 0;
    unsigned flags = is_first_version ? bytes[0] >> 4 : bytes[1];

    if (!(flags & ADDRESS_HAS_UUID)) {
        return NO_OWNER;
    }
    uint64_t uuid = word_at(bytes, SIZE_MAX, is_first_version ? 1 : 2);
    int32_t rank = (int32_t)(uuid & ((1U << UUID_RANK_BITS) - 1));
    return (uint8_t)(uuid >> UUID_MARK_SHIFT) == UUID_MARK && rank < rank_count
               ? (owner_t){rank, (uint8_t)(uuid >> UUID_RANK_BITS)}
               : NO_OWNER;
}

owner_t wire_owner_of_wireup(const void *data, size_t length)
{
    return length < sizeof(ucp_wireup_msg_t) + 2 + sizeof(uint64_t)
               ? NO_OWNER
               : wire_owner_of_address((const char *)data + sizeof(ucp_wireup_msg_t));
}

static size_t size_slot(uint64_t id)
{
    return pointer_hash((void *)(uintptr_t)id, SIZE_CACHE_BITS);
}

uint64_t wire_transfer_size(uint8_t id, const void *data, size_t length)
{
    switch (id) {
    case AM_ID_EAGER_ONLY:
        return length - sizeof(ucp_eager_hdr_t);
    case AM_ID_EAGER_SYNC_ONLY:
        return length - sizeof(ucp_eager_sync_hdr_t);
    case AM_ID_EAGER_FIRST:
    case AM_ID_EAGER_SYNC_FIRST:
        return FIELD(ucp_eager_first_hdr_t, total_len);
    case AM_ID_RNDV_RTS:
        return FIELD(ucp_rndv_rts_hdr_t, size);
    case AM_ID_RNDV_RTR:
        return FIELD(ucp_rndv_rtr_hdr_t, size);
    case AM_ID_GET_REQ:
        return FIELD(ucp_get_req_hdr_t, length);
    case AM_ID_RNDV_ATS:
    case AM_ID_RNDV_ATP: {
        uint64_t request = FIELD(ucp_reply_hdr_t, req_id);
        size_t slot = size_slot(request);
        return sizes[slot].id == request ? sizes[slot].bytes : length;
    }
    default:
        return length;
    }
}

static void follow_wireup(event_t *event, const uint8_t *data, size_t length)
{
    if (event->kind == EVENT_RECEIVED) {
        event->peer = wire_owner_of_wireup(data, length).rank;
    }
    if (event->peer != NO_PEER && length > 0) {
        if (event->kind == EVENT_SENT &&
            ((const ucp_wireup_msg_t *)data)->type == WIREUP_MSG_REQUEST) {
            unanswered[event->peer] = 1;
        } else if (event->kind == EVENT_RECEIVED) {
            /* Requests that cross answer each other. */
            unanswered[event->peer] = 0;
        }
    }
}

bool wire_awaits_reply(int32_t peer)
{
    return peer != NO_PEER && unanswered[peer];
}

static void remember_size(uint64_t request, uint64_t bytes)
{
    sizes[size_slot(request)].id = request;
    sizes[size_slot(request)].bytes = bytes;
}

event_t *wire_log(event_kind_t kind, uint8_t id, int32_t peer, const void *data, size_t length)
{
    message_t message = wire_message(id);
    event_t event = {.time = clock_now(),
                     .bytes = wire_transfer_size(id, data, length),
                     .peer = peer,
                     .kind = (uint8_t)kind,
                     .message = (uint8_t)message};

    if (message == MESSAGE_WIREUP) {
        follow_wireup(&event, data, length);
    } else if (message == MESSAGE_RTS) {
        event.tag = FIELD(ucp_rndv_rts_hdr_t, tag);
        event.id = FIELD(ucp_rndv_rts_hdr_t, req_id);
        remember_size(event.id, event.bytes);
    } else if (message == MESSAGE_EAGER && id != AM_ID_EAGER_MIDDLE) {
        event.tag = FIELD(ucp_eager_hdr_t, tag);
    } else if (wire_always_logs(message)) {
        event.id = FIELD(ucp_reply_hdr_t, req_id);
    }
    if (message == MESSAGE_RTR) {
        remember_size(FIELD(ucp_rndv_rtr_hdr_t, rreq_id), event.bytes);
    }
    return memcpy(&record->events[SHARED_ADD(record->head.event_count, 1) % MAX_EVENTS], &event,
                  sizeof(event));
}
