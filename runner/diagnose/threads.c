#include "runner/diagnose/threads.h"

typedef struct {
    const scene_t *scene;
    const snapshot_t *snapshot;
    const thread_entry_t *thread;
    size_t slot;
    waits_t *waits;
    wait_t call; /* the thread's call itself, as a wait */
} finder_t;

typedef enum { OPS_OF_CALL, OPS_OF_COLLECTIVES, OPS_ALL } op_choice_t;

/* A call names its peer within a communicator, or, with none, by world rank. */
static void name_peer(const scene_t *scene, wait_t *wait, uint64_t object, int32_t peer)
{
    wait->comm = scene_comm(scene, wait->rank, object);
    wait->peer = object                        ? scene_world_rank(scene, wait->comm, peer)
                 : scene_has_rank(scene, peer) ? peer
                                               : NO_PEER;
    if (object && (!wait->comm || (peer >= 0 && wait->peer == NO_PEER))) {
        wait->unseen = "the members of a communicator";
    }
}

/* `origin` is the call or request that the operation serves. */
static void add_op(const finder_t *finder, const wait_t *origin, const op_entry_t *op)
{
    wait_t wait = wait_for_op(finder->scene, origin->rank, op);
    call_kind_t kind = call_kind(wait_origin(origin));

    wait.call = origin->call;
    wait.tid = origin->tid;
    wait.request = origin->request;
    wait.is_inside_collective = wait_is_joint(origin);
    wait.comm = wait.comm ? wait.comm : origin->comm;
    /* The tag names no peer where the communicator's context is not known. */
    if (wait.peer == NO_PEER && kind != KIND_REQUESTS && !wait_is_joint(origin)) {
        wait.peer = origin->peer;
        wait.unseen = origin->unseen;
    }
    *PUSH(*finder->waits) = wait;
}

static bool is_chosen(const finder_t *finder, const op_entry_t *op, op_choice_t choice,
                      const wait_t *origin)
{
    envelope_t envelope;

    if (choice == OPS_OF_CALL) {
        return op->thread == finder->slot && op->serial == finder->thread->serial;
    }
    return choice == OPS_ALL ||
           ((op_is_send(op) || op->kind == OP_RECV) &&
            scene_envelope(finder->scene, origin->rank, op->tag,
                           op_is_send(op) ? UINT64_MAX : op->tag_mask, &envelope) &&
            !envelope.any_tag && envelope.tag < 0 &&
            (!envelope.comm || envelope.comm == origin->comm || !origin->comm ||
             origin->comm->context < 0));
}

/* Returns whether there were any. */
static bool add_ops(const finder_t *finder, const wait_t *origin, op_choice_t choice)
{
    size_t before = finder->waits->count;

    for (size_t i = 0; i < finder->snapshot->count.ops; i++) {
        if (is_chosen(finder, &finder->snapshot->ops[i], choice, origin)) {
            add_op(finder, origin, &finder->snapshot->ops[i]);
        }
    }
    return finder->waits->count > before;
}

static void add_receive(const finder_t *finder, wait_t wait, int32_t tag)
{
    wait.awaiting = AWAIT_MESSAGE;
    wait.tag = tag < 0 ? ANY_TAG : tag;
    wait_find_near_miss(finder->scene, &wait);
    *PUSH(*finder->waits) = wait;
}

/* Under pml/ucx a plain request is UCP's own. Any other is matched by what it is for. */
static const op_entry_t *op_of_request(const finder_t *finder, const wait_t *wait)
{
    const awaited_entry_t *request = wait->request;

    for (size_t i = 0; i < finder->snapshot->count.ops; i++) {
        if (finder->snapshot->ops[i].request == request->request) {
            return &finder->snapshot->ops[i];
        }
    }
    call_kind_t kind = call_kind(request->call);
    for (size_t i = 0;
         (kind == KIND_SEND || kind == KIND_RECEIVE) && i < finder->snapshot->count.ops; i++) {
        const op_entry_t *op = &finder->snapshot->ops[i];
        wait_t other = wait_for_op(finder->scene, wait->rank, op);

        if (other.peer == wait->peer && other.tag == request->tag &&
            op_is_send(op) == (kind == KIND_SEND)) {
            return op;
        }
    }
    return NULL;
}

static void add_request(const finder_t *finder, const awaited_entry_t *request)
{
    wait_t wait = finder->call;
    call_kind_t kind = call_kind(request->call);

    wait.request = request;
    name_peer(finder->scene, &wait, request->object, request->object ? request->peer : NO_PEER);

    const op_entry_t *op = op_of_request(finder, &wait);
    if (kind == KIND_COLLECTIVE) {
        wait.awaiting = AWAIT_COLLECTIVE;
        wait.sequence = request->sequence;
        *PUSH(*finder->waits) = wait;
        add_ops(finder, &wait, OPS_OF_COLLECTIVES);
    } else if (op) {
        add_op(finder, &wait, op);
    } else if (kind == KIND_RECEIVE) {
        add_receive(finder, wait, request->tag);
    } else if (kind != KIND_NEIGHBORS || !add_ops(finder, &wait, OPS_OF_COLLECTIVES)) {
        wait.awaiting = kind == KIND_SEND  ? AWAIT_RECEIVE
                        : kind == KIND_RMA ? AWAIT_FLUSH
                                           : AWAIT_OTHERS;
        wait.tag = kind == KIND_SEND ? request->tag : NO_TAG;
        wait.unseen =
            wait.peer == NO_PEER && !wait.unseen ? "whom a request waits for" : wait.unseen;
        *PUSH(*finder->waits) = wait;
    }
}

static bool add_requests(const finder_t *finder)
{
    size_t before = finder->waits->count;
    bool is_listed = call_is_mpi(finder->call.call) &&
                     scene_model(finder->scene, finder->call.rank)->lists_awaited;

    for (size_t i = 0; is_listed && i < finder->snapshot->count.awaited; i++) {
        if (finder->snapshot->awaited[i].thread == finder->slot) {
            add_request(finder, &finder->snapshot->awaited[i]);
        }
    }
    if (finder->waits->count > before) {
        return true;
    }

    bool has_ops = add_ops(finder, &finder->call, OPS_ALL);
    for (size_t i = before; is_listed && i < finder->waits->count; i++) {
        finder->waits->items[i].unseen = "which of its requests a wait is for";
    }
    return has_ops;
}

/* Returns whether it has added the waits; if not, the call itself is the wait. */
static bool add_by_kind(finder_t *finder)
{
    wait_t *call = &finder->call;
    const comm_entry_t *comm = call->comm;

    switch (call_kind(call->call)) {
    case KIND_COLLECTIVE:
    case KIND_INIT:
    case KIND_FINALIZE:
    case KIND_LOOP:
        call->awaiting = call_is_collective(call->call) ? AWAIT_COLLECTIVE : AWAIT_FINALIZE;
        call->sequence = comm ? comm->collectives : 0;
        *PUSH(*finder->waits) = *call;
        add_ops(finder, call, OPS_OF_CALL);
        return true;
    case KIND_PROBE:
        add_receive(finder, *call, finder->thread->tag);
        return true;
    case KIND_LOCK:
        call->awaiting = AWAIT_LOCK;
        call->is_exclusive = finder->thread->tag;
        return false;
    case KIND_MEMORY:
        call->awaiting = AWAIT_WRITE;
        return false;
    case KIND_REQUESTS:
    case KIND_SLEEP:
        return add_requests(finder);
    default:
        break;
    }
    if (comm && call->peer == NO_PEER && comm->partner_count == 1 &&
        scene_has_rank(finder->scene, comm->partner) &&
        (call->call == CALL_MPI_Win_start || call->call == CALL_MPI_Win_wait ||
         call->call == CALL_MPI_Win_test)) {
        call->peer = comm->partner;
    }
    if (add_ops(finder, call, OPS_OF_CALL)) {
        return true;
    }
    if (call_kind(call->call) == KIND_FLUSH) {
        call->awaiting = AWAIT_FLUSH;
        wait_check_link(finder->scene, call);
        call->peer = scene_has_rank(finder->scene, call->peer) ? call->peer : NO_PEER;
    }
    return false;
}

static void add_thread(const scene_t *scene, waits_t *waits, int32_t rank, size_t slot)
{
    const thread_entry_t *thread = &scene->ranks[rank]->threads[slot];
    bool polls = thread->call == CALL_nothing || thread->call == thread->polled_call;
    finder_t finder = {scene,
                       scene->ranks[rank],
                       thread,
                       slot,
                       waits,
                       {.rank = rank,
                        .tid = thread->tid,
                        .call = (call_t)(polls ? thread->polled_call : thread->call),
                        .tag = NO_TAG}};

    if (!finder.call.call || !thread->tid || (polls && scene_state(scene, rank) == STATE_WORKING)) {
        return;
    }
    name_peer(scene, &finder.call, thread->object, thread->peer);
    if (!add_by_kind(&finder)) {
        if (finder.call.awaiting == AWAIT_OTHERS && finder.call.peer == NO_PEER &&
            !finder.call.unseen) {
            finder.call.unseen = "whom a call waits for";
        }
        *PUSH(*waits) = finder.call;
    }
}

waits_t waits_find(const scene_t *scene)
{
    waits_t waits = {.first = g_new0(size_t, (size_t)scene->np + 1)};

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
    g_free(waits->items);
    g_free(waits->first);
}
