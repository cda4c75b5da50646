/* What each rank waits for, read from its pending operations. */
#ifndef CHAOS_DIAGNOSE_WAITS_H
#define CHAOS_DIAGNOSE_WAITS_H

#include "runner/diagnose/scene.h"

typedef enum {
    AWAIT_OTHERS, /* nothing more exact is known */
    AWAIT_MESSAGE,
    AWAIT_RECEIVE,
    AWAIT_REPLY, /* the protocol's next step, in `step` */
    AWAIT_COMPLETION,
    AWAIT_RESOURCES,
    AWAIT_WIREUP,
    AWAIT_FLUSH,
    AWAIT_LOCK,
    AWAIT_WRITE, /* to its own memory */
    AWAIT_COLLECTIVE,
    AWAIT_FINALIZE
} awaiting_t;

typedef struct {
    int32_t rank, tid;
    call_t call;
    awaiting_t awaiting;
    message_t step;
    const op_entry_t *op;           /* NULL where the call itself is the wait */
    const awaited_entry_t *request; /* the MPI request, where the call waits for some */
    uint64_t sequence;              /* of a collective, on `comm` */
    const char *unseen;        /* what would have to be known to be sure of this wait; else NULL */
    const comm_entry_t *comm;  /* NULL if unknown */
    int32_t peer, tag;         /* tag: NO_TAG, ANY_TAG or the user's */
    bool is_exclusive;         /* for a lock */
    bool is_inside_collective; /* one step of the wait before it */
    /* A message that would match but for its tag, source or communicator. */
    const unexpected_entry_t *near_miss;
} wait_t;

enum { NO_TAG = -2, ANY_TAG = -1 };

typedef struct {
    wait_t *items; /* by rank */
    size_t count;
    size_t *first; /* each rank's first item; one more entry ends the last */
} waits_t;

static inline size_t waits_count_of(const waits_t *waits, int32_t rank)
{
    return waits->first[rank + 1] - waits->first[rank];
}

static inline const wait_t *waits_of(const waits_t *waits, int32_t rank)
{
    return waits_count_of(waits, rank) ? &waits->items[waits->first[rank]] : NULL;
}

static inline bool wait_is_joint(const wait_t *wait)
{
    return wait->awaiting == AWAIT_COLLECTIVE || wait->awaiting == AWAIT_FINALIZE;
}

/* In a put, a get or an atomic operation itself, as against a window's synchronisation. */
static inline bool wait_is_in_transfer(const wait_t *wait)
{
    return call_kind(wait->call) == KIND_RMA &&
           !g_str_has_prefix(call_name(wait->call), "MPI_Win_");
}

/* The call that began what it waits for. */
static inline call_t wait_origin(const wait_t *wait)
{
    return wait->request && wait->request->call ? (call_t)wait->request->call : wait->call;
}

static inline bool op_is_send(const op_entry_t *op)
{
    return op && (op->kind == OP_SEND || op->kind == OP_SYNC_SEND);
}

/* "ATS", "matching receive", "lock" and so on. */
const char *wait_awaiting_name(const wait_t *wait);
const char *op_name(const op_entry_t *op);

/* Fills in the peer, tag and protocol step of one pending operation. */
wait_t wait_for_op(const scene_t *scene, int32_t rank, const op_entry_t *op);

/* Fills in a receive's near miss, and what on its link holds a wait up. */
void wait_find_near_miss(const scene_t *scene, wait_t *wait);
void wait_check_link(const scene_t *scene, wait_t *wait);

/* The rank's link to `peer` that has unfinished business, or NULL. With
 * NO_PEER, any such link. */
const link_entry_t *link_to(const snapshot_t *snapshot, int32_t peer, bool with_completions);

/* Who sent a block of the same collective that this wait's rank has not taken, or NO_PEER. */
int32_t unread_block(const scene_t *scene, const wait_t *wait);
/* Where a send that has not left is going, or NO_PEER. */
int32_t peer_of_queued_send(const scene_t *scene, int32_t rank);

#endif
