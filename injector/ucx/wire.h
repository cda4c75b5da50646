/* The little that the injector knows of UCP's wire format, and its log of the
 * messages that pass. */
#ifndef CHAOS_UCX_WIRE_H
#define CHAOS_UCX_WIRE_H

#include "injector/runtime/thread.h"
#include "injector/ucx/headers.h"

enum { WIRE_IDS = 32 };

extern INTERNAL const uint8_t wire_messages[WIRE_IDS];

static inline message_t wire_message(uint8_t id)
{
    return (message_t)wire_messages[id % WIRE_IDS];
}

/* Is this a UCX release whose messages and operation table are known? */
bool wire_knows_version(unsigned major, unsigned minor);

/* Or is it later than any that was tried? */
bool wire_was_tested_on(unsigned minor);

typedef struct {
    int32_t rank;
    uint8_t worker; /* counted from 1 in that rank; 0 if not known */
} owner_t;

#define NO_OWNER ((owner_t){NO_PEER, 0})

/* A worker's id carries its rank and its number, so that any address says whose it is. */
uint64_t wire_stamp_uuid(uint64_t uuid, uint8_t worker);
owner_t wire_owner_of_address(const void *address);
owner_t wire_owner_of_wireup(const void *data, size_t length);

/* The size of the transfer that a message belongs to, as far as it tells. */
uint64_t wire_transfer_size(uint8_t id, const void *data, size_t length);

/* Returns the entry in the record. */
event_t *wire_log(event_kind_t kind, uint8_t id, int32_t peer, const void *data, size_t length);

/* Is a wire-up request to this peer still unanswered? */
bool wire_awaits_reply(int32_t peer);

/* Rendezvous and wire-up steps are always logged. The rest are too many, and
 * are logged only while their point is armed. */
static inline bool wire_always_logs(message_t message)
{
    return 1U << message & (1U << MESSAGE_WIREUP | 1U << MESSAGE_RTS | 1U << MESSAGE_ATS |
                            1U << MESSAGE_RTR | 1U << MESSAGE_ATP | 1U << MESSAGE_SYNC_ACK);
}

/* An atomic is progress unless it may be one turn of a spin. A spin stays with
 * one peer, while MPI_Win_lock_all moves on from each to the next. */
static inline void wire_note_atomic(int32_t peer)
{
    thread_t *self = thread_self();
    call_kind_t kind = call_kind(self->entry->call);
    bool moves_on = kind == KIND_LOCK && peer != self->locked_peer;

    self->locked_peer = peer;
    self->entry->activity += moves_on || (kind != KIND_LOCK && kind != KIND_RMA && !self->spinning);
}

static inline void wire_count_sent(message_t message, int32_t peer)
{
    (void)SHARED_ADD(record->head.sent[message], 1);
    if (likely((uint32_t)peer < (uint32_t)rank_count)) {
        (void)SHARED_ADD(record->sent_to[peer], 1);
    }
    if (likely(!message_may_be_spin(message))) {
        thread_note_activity();
    } else if (message == MESSAGE_ATOMIC_REQ) {
        wire_note_atomic(peer);
    }
}

#endif
