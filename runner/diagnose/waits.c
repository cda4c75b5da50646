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
        [AWAIT_OTHERS] = "other ranks",       [AWAIT_MESSAGE] = "message",
        [AWAIT_RECEIVE] = "matching receive", [AWAIT_COMPLETION] = "completion",
        [AWAIT_RESOURCES] = "send resources", [AWAIT_WIREUP] = "wire-up",
        [AWAIT_FLUSH] = "remote completion",  [AWAIT_LOCK] = "lock",
        [AWAIT_COLLECTIVE] = "collective",    [AWAIT_FINALIZE] = "other ranks"};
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
static void find_near_miss(const scene_t *scene, wait_t *wait)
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
static void check_link(const scene_t *scene, wait_t *wait)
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
    check_link(scene, &wait);
    if (wait.awaiting == AWAIT_MESSAGE && wait.tag != NO_TAG) {
        find_near_miss(scene, &wait);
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

static bool is_awaited(const op_entry_t *op, const thread_entry_t *thread, size_t slot,
                       bool by_request)
{
    for (uint32_t i = 0; by_request && i < thread->request_count; i++) {
        if (thread->requests[i] == op->request) {
            return true;
        }
    }
    return !by_request && op->thread == slot && op->serial == thread->serial;
}

/* With no `thread`, takes every pending operation. Returns how many it added. */
static size_t add_ops(const scene_t *scene, waits_t *waits, const wait_t *call,
                      const thread_entry_t *thread, size_t slot)
{
    const snapshot_t *snapshot = scene->ranks[call->rank];
    size_t before = waits->count;

    for (size_t i = 0; i < snapshot->count.ops; i++) {
        const op_entry_t *op = &snapshot->ops[i];
        if (!thread || is_awaited(op, thread, slot, call_kind(call->call) == KIND_REQUESTS)) {
            wait_t wait = wait_for_op(scene, call->rank, op);
            wait.call = call->call;
            wait.tid = call->tid;
            wait.is_inside_collective = wait_is_joint(call);
            if (wait.peer == NO_PEER && call_kind(call->call) >= KIND_RMA) {
                wait.peer = call->peer;
            }
            *APPEND(waits->items, waits->count) = wait;
        }
    }
    return waits->count - before;
}

static void add_thread(const scene_t *scene, waits_t *waits, int32_t rank, size_t slot)
{
    const thread_entry_t *thread = &scene->ranks[rank]->threads[slot];
    bool polls = thread->call == CALL_nothing || thread->call == thread->polled_call;
    unsigned call = polls ? thread->polled_call : thread->call;
    call_kind_t kind = call_kind(call);
    const comm_entry_t *comm = scene_comm(scene, rank, thread->object);
    wait_t wait = {.rank = rank,
                   .tid = thread->tid,
                   .call = (call_t)call,
                   .comm = comm,
                   .tag = NO_TAG,
                   .peer = comm || thread->object ? scene_world_rank(scene, comm, thread->peer)
                           : scene_has_rank(scene, thread->peer) ? thread->peer
                                                                 : NO_PEER};

    if (kind == KIND_NONE || !thread->tid || (polls && scene_state(scene, rank) == STATE_WORKING)) {
        return;
    }
    if (kind == KIND_COLLECTIVE || kind == KIND_FINALIZE || kind == KIND_INIT ||
        kind == KIND_LOOP) {
        wait.awaiting = kind == KIND_COLLECTIVE ? AWAIT_COLLECTIVE : AWAIT_FINALIZE;
        *APPEND(waits->items, waits->count) = wait;
        add_ops(scene, waits, &wait, thread, slot);
        return;
    }
    if (kind == KIND_PROBE) {
        wait.awaiting = AWAIT_MESSAGE;
        wait.tag = thread->tag < 0 ? ANY_TAG : thread->tag;
        find_near_miss(scene, &wait);
    } else if (kind == KIND_LOCK) {
        wait.awaiting = AWAIT_LOCK;
        wait.is_exclusive = thread->tag;
    } else if (add_ops(scene, waits, &wait, thread, slot) ||
               ((kind == KIND_REQUESTS || kind == KIND_SLEEP) &&
                add_ops(scene, waits, &wait, NULL, 0))) {
        return;
    } else if (kind == KIND_FLUSH) {
        wait.awaiting = AWAIT_FLUSH;
        check_link(scene, &wait);
        wait.peer = scene_has_rank(scene, wait.peer) ? wait.peer : NO_PEER;
    }
    *APPEND(waits->items, waits->count) = wait;
}

waits_t waits_find(const scene_t *scene)
{
    waits_t waits = {.first = zeroed((size_t)scene->np + 1, sizeof(size_t))};

    for (int32_t rank = 0; rank < scene->np; rank++) {
        for (size_t slot = 0;
             !state_is_gone(scene_state(scene, rank)) && slot < scene->ranks[rank]->count.threads;
             slot++) {
            add_thread(scene, &waits, rank, slot);
        }
        waits.first[rank + 1] = waits.count;
    }
    return waits;
}

void waits_clear(waits_t *waits)
{
    free(waits->items);
    free(waits->first);
}
