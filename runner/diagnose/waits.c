#include "runner/diagnose/waits.h"

#include <stdlib.h>

const char *op_name(const op_entry_t *op)
{
    static const char *const names[OP_KIND_COUNT] = {"send",
                                                     "synchronous send",
                                                     "receive",
                                                     "matched receive",
                                                     "put",
                                                     "get",
                                                     "atomic",
                                                     "flush",
                                                     "close",
                                                     "stream send",
                                                     "stream receive",
                                                     "active message"};
    return names[op->kind];
}

const char *wait_awaiting_name(const wait_t *wait)
{
    static const char *const names[] = {
        [AWAIT_OTHERS] = "other ranks",          [AWAIT_MESSAGE] = "message",
        [AWAIT_RECEIVE] = "matching receive",    [AWAIT_COMPLETION] = "completion",
        [AWAIT_RESOURCES] = "send resources",    [AWAIT_WIREUP] = "wire-up",
        [AWAIT_FLUSH] = "remote completion",     [AWAIT_LOCK] = "lock",
        [AWAIT_WRITE] = "write of another rank", [AWAIT_COLLECTIVE] = "collective",
        [AWAIT_FINALIZE] = "other ranks"};
    return wait->awaiting == AWAIT_REPLY ? message_title(wait->step) : names[wait->awaiting];
}

const link_entry_t *link_to(const snapshot_t *snapshot, int32_t peer, bool with_completions)
{
    for (size_t i = 0; i < snapshot->count.links; i++) {
        const link_entry_t *link = &snapshot->links[i];
        if ((peer == NO_PEER || link->peer == peer) &&
            (with_completions ? link->completions
                              : link->pending || link->held || link->wiring_up)) {
            return link;
        }
    }
    return NULL;
}

static bool is_unexpected_at(const snapshot_t *receiver, uint64_t tag)
{
    for (size_t i = 0; i < receiver->count.unexpected; i++) {
        if (receiver->unexpected[i].tag == tag) {
            return true;
        }
    }
    return false;
}

static const event_t *latest_rts(const snapshot_t *sender, const op_entry_t *op)
{
    for (size_t i = sender->count.events; i-- > 0;) {
        const event_t *event = &sender->events[i];
        if (event->kind == EVENT_SENT && event->message == MESSAGE_RTS && event->peer == op->peer &&
            event->tag == op->tag) {
            return event;
        }
    }
    return NULL;
}

static bool history_has_every_rts(const snapshot_t *sender)
{
    uint64_t logged = 0;

    for (size_t i = 0; i < sender->count.events; i++) {
        logged += sender->events[i].kind == EVENT_SENT && sender->events[i].message == MESSAGE_RTS;
    }
    return logged >= sender->rank.head.sent[MESSAGE_RTS];
}

/* The reply that the receiver last sent for this rendezvous, if it has. */
static bool find_reply(const snapshot_t *receiver, int32_t sender, uint64_t id, message_t *reply)
{
    for (size_t i = receiver->count.events; i-- > 0;) {
        const event_t *event = &receiver->events[i];
        if (event->id == id && event->kind == EVENT_SENT && event->peer == sender &&
            (event->message == MESSAGE_ATS || event->message == MESSAGE_RTR)) {
            *reply = event->message;
            return true;
        }
        if (event->id == id && event->kind == EVENT_RECEIVED && event->message == MESSAGE_RTS) {
            return false;
        }
    }
    return false;
}

static void find_send_step(const scene_t *scene, wait_t *wait)
{
    const snapshot_t *sender = scene->ranks[wait->rank];
    const snapshot_t *receiver =
        scene_has_rank(scene, wait->peer) ? scene->ranks[wait->peer] : NULL;
    const event_t *rts = latest_rts(sender, wait->op);

    wait->awaiting = AWAIT_REPLY;
    wait->step =
        sender->rank.head.arrived[MESSAGE_RTR] || (sender->rank.head.flags & RANK_USES_NETWORK &&
                                                   !sender->rank.head.arrived[MESSAGE_ATS])
            ? MESSAGE_RTR
            : MESSAGE_ATS;
    if (receiver && is_unexpected_at(receiver, wait->op->tag) && scene->missing[wait->rank] <= 0) {
        wait->awaiting = AWAIT_RECEIVE;
    } else if (rts && receiver && find_reply(receiver, wait->rank, rts->id, &wait->step)) {
        return;
    } else if (!rts && wait->op->kind == OP_SYNC_SEND) {
        wait->step = MESSAGE_SYNC_ACK;
    } else if (!rts && history_has_every_rts(sender)) {
        wait->awaiting = AWAIT_RESOURCES; /* it has begun no rendezvous, so no reply is due */
    }
}

/* Prefers the same sender with another tag. */
void wait_find_near_miss(const scene_t *scene, wait_t *wait)
{
    const snapshot_t *snapshot = scene->ranks[wait->rank];

    for (size_t i = 0; i < snapshot->count.unexpected; i++) {
        envelope_t arrived;
        if (!scene_envelope(scene, wait->rank, snapshot->unexpected[i].tag, UINT64_MAX, &arrived) ||
            arrived.tag < 0) {
            continue;
        }
        bool same_peer = wait->peer == NO_PEER || arrived.source == wait->peer;
        if (same_peer || (arrived.tag == wait->tag && !wait->near_miss)) {
            wait->near_miss = &snapshot->unexpected[i];
        }
        if (same_peer) {
            return;
        }
    }
}

/* What holds up the link comes before what the operation needs next. */
void wait_check_link(const scene_t *scene, wait_t *wait)
{
    const snapshot_t *snapshot = scene->ranks[wait->rank];
    const link_entry_t *link = link_to(snapshot, wait->peer, false);
    const link_entry_t *busy = link_to(snapshot, wait->peer, true);

    if (wait->awaiting == AWAIT_RECEIVE ||
        (wait->awaiting == AWAIT_MESSAGE && wait->peer == NO_PEER)) {
        return;
    }
    bool has_left =
        op_is_send(wait->op) && latest_rts(snapshot, wait->op) && link && !link->pending;
    if (link && !has_left && wait->awaiting != AWAIT_MESSAGE &&
        (link->wiring_up || link->pending)) {
        wait->awaiting = link->wiring_up ? AWAIT_WIREUP : AWAIT_RESOURCES;
        wait->peer = link->peer;
    } else if (busy) {
        wait->awaiting = AWAIT_COMPLETION;
        wait->peer = busy->peer;
    }
}

wait_t wait_for_op(const scene_t *scene, int32_t rank, const op_entry_t *op)
{
    wait_t wait = {
        .rank = rank, .op = op, .peer = op->peer, .tag = NO_TAG, .awaiting = AWAIT_FLUSH};
    envelope_t envelope;

    if ((op_is_send(op) || op->kind == OP_RECV) &&
        scene_envelope(scene, rank, op->tag, op_is_send(op) ? UINT64_MAX : op->tag_mask,
                       &envelope)) {
        wait.comm = envelope.comm;
        wait.tag = envelope.any_tag ? ANY_TAG : envelope.tag < 0 ? NO_TAG : envelope.tag;
        wait.peer = op_is_send(op) ? op->peer : envelope.source;
    }
    if (op_is_send(op)) {
        find_send_step(scene, &wait);
    } else if (op->kind == OP_RECV || op->kind == OP_MATCHED_RECV || op->kind == OP_STREAM_RECV) {
        wait.awaiting = AWAIT_MESSAGE;
    } else if (op->kind == OP_GET || op->kind == OP_ATOMIC) {
        wait.awaiting = AWAIT_REPLY;
        wait.step = op->kind == OP_GET ? MESSAGE_GET_REP : MESSAGE_ATOMIC_REP;
    }
    wait_check_link(scene, &wait);
    if (wait.awaiting == AWAIT_MESSAGE && wait.tag != NO_TAG) {
        wait_find_near_miss(scene, &wait);
    }
    if (!scene_has_rank(scene, wait.peer)) {
        wait.peer = NO_PEER;
    }
    return wait;
}

int32_t peer_of_queued_send(const scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = 0; i < snapshot->count.ops; i++) {
        wait_t wait = wait_for_op(scene, rank, &snapshot->ops[i]);
        if (op_is_send(wait.op) && wait.awaiting == AWAIT_RESOURCES) {
            return wait.peer;
        }
    }
    return NO_PEER;
}

int32_t unread_block(const scene_t *scene, const wait_t *wait)
{
    const snapshot_t *snapshot = scene->ranks[wait->rank];
    envelope_t wanted, arrived;

    for (size_t i = 0; wait->op && i < snapshot->count.unexpected; i++) {
        if (scene_envelope(scene, wait->rank, wait->op->tag, wait->op->tag_mask, &wanted) &&
            scene_envelope(scene, wait->rank, snapshot->unexpected[i].tag, UINT64_MAX, &arrived) &&
            arrived.comm == wanted.comm && arrived.tag == wanted.tag) {
            return arrived.source;
        }
    }
    return NO_PEER;
}
