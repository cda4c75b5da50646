#include "injector/ucx/wire.h"

#include "injector/runtime/pointer_map.h"

#include <string.h>

enum {
    OLDEST_MINOR = 13,
    NEWEST_MINOR = 22,
    ID_EAGER_FIRST = 3,
    ID_EAGER_MIDDLE = 4,
    ID_SYNC_ONLY = 6,
    ID_SYNC_FIRST = 7,
    UUID_MARK = 0xc4,
    UUID_RANK_BITS = 24,
    ADDRESS_HAS_UUID = 1 << 1,
    WIREUP_HEADER = 20,
    WIREUP_REQUEST = 1,
    SIZE_CACHE_BITS = 9
};

const uint8_t wire_messages[WIRE_IDS] = {
    MESSAGE_OTHER,      MESSAGE_WIREUP,     MESSAGE_EAGER, MESSAGE_EAGER,    MESSAGE_EAGER,
    MESSAGE_OTHER,      MESSAGE_EAGER,      MESSAGE_EAGER, MESSAGE_SYNC_ACK, MESSAGE_RTS,
    MESSAGE_ATS,        MESSAGE_RTR,        MESSAGE_DATA,  MESSAGE_OTHER,    MESSAGE_SYNC_ACK,
    MESSAGE_STREAM,     MESSAGE_ATP,        MESSAGE_PUT,   MESSAGE_GET_REQ,  MESSAGE_GET_REP,
    MESSAGE_ATOMIC_REQ, MESSAGE_ATOMIC_REP, MESSAGE_CMPL,  MESSAGE_USER,     MESSAGE_USER,
    MESSAGE_USER,       MESSAGE_USER,       MESSAGE_OTHER, MESSAGE_OTHER,    MESSAGE_OTHER,
    MESSAGE_OTHER,      MESSAGE_OTHER};

/* An ATS or an ATP holds no size, so the one in the RTS or RTR is kept. */
static struct {
    _Atomic uint64_t id, bytes;
} sizes[1 << SIZE_CACHE_BITS];

static _Atomic uint8_t unanswered[MAX_RANKS];

bool wire_knows_version(unsigned major, unsigned minor)
{
    return major == 1 && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR;
}

static uint64_t word_at(const void *data, size_t length, size_t offset)
{
    uint64_t word = 0;
    if (offset + sizeof(word) <= length) {
        memcpy(&word, (const char *)data + offset, sizeof(word));
    }
    return word;
}

uint64_t wire_stamp_uuid(uint64_t uuid)
{
    return uuid << 32 | (uint64_t)UUID_MARK << UUID_RANK_BITS | (uint64_t)rank_self;
}

int32_t wire_rank_of_address(const void *address)
{
    const uint8_t *bytes = address;
    bool is_first_version = (bytes[0] & 0xf) == 0;
    unsigned flags = is_first_version ? bytes[0] >> 4 : bytes[1];

    if (!(flags & ADDRESS_HAS_UUID)) {
        return NO_PEER;
    }
    uint64_t uuid = word_at(bytes, SIZE_MAX, is_first_version ? 1 : 2);
    int32_t rank = (int32_t)(uuid & ((1U << UUID_RANK_BITS) - 1));
    return (uint8_t)(uuid >> UUID_RANK_BITS) == UUID_MARK && rank < rank_count ? rank : NO_PEER;
}

int32_t wire_rank_of_wireup(const void *data, size_t length)
{
    return length < WIREUP_HEADER + 2 + sizeof(uint64_t)
               ? NO_PEER
               : wire_rank_of_address((const char *)data + WIREUP_HEADER);
}

static size_t size_slot(uint64_t id)
{
    return pointer_hash((void *)(uintptr_t)id, SIZE_CACHE_BITS);
}

uint64_t wire_transfer_size(uint8_t id, const void *data, size_t length)
{
    switch (id) {
    case WIRE_ID_EAGER_ONLY:
        return length - 8;
    case ID_SYNC_ONLY:
        return length - 24;
    case ID_EAGER_FIRST:
    case ID_SYNC_FIRST:
        return word_at(data, length, 8);
    default:
        break;
    }
    switch (wire_message(id)) {
    case MESSAGE_RTS:
        return word_at(data, length, 32);
    case MESSAGE_RTR:
        return word_at(data, length, 24);
    case MESSAGE_GET_REQ:
        return word_at(data, length, 8);
    case MESSAGE_ATS:
    case MESSAGE_ATP: {
        uint64_t request = word_at(data, length, 0);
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
        event->peer = wire_rank_of_wireup(data, length);
    }
    if (event->peer != NO_PEER && length > 0) {
        if (event->kind == EVENT_SENT && data[0] == WIREUP_REQUEST) {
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

void wire_log(event_kind_t kind, uint8_t id, int32_t peer, const void *data, size_t length)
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
        event.tag = word_at(data, length, 0);
        event.id = word_at(data, length, 16);
        remember_size(event.id, event.bytes);
    } else if (message == MESSAGE_EAGER && id != ID_EAGER_MIDDLE) {
        event.tag = word_at(data, length, 0);
    } else if (wire_always_logs(message)) {
        event.id = word_at(data, length, 0);
    }
    if (message == MESSAGE_RTR) {
        remember_size(word_at(data, length, 8), event.bytes);
    }
    record->events[SHARED_ADD(record->head.event_count, 1) % MAX_EVENTS] = event;
}
