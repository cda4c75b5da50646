#include "injector/ucx/requests.h"

#include "injector/ucx/link.h"
#include "injector/ucx/worker.h"

#include <pthread.h>

enum { OP_BITS = 12, OP_PROBES = 16 };
_Static_assert(MAX_OPS == 1 << OP_BITS, "the hash fills the table");

/* The record's entries may be scribbled on; these pointers get followed. */
static void *_Atomic requests[MAX_OPS];
static pthread_mutex_t refresh_lock = PTHREAD_MUTEX_INITIALIZER;

/* By thread: see op_outlived_call(). */
static void *volatile on_stacks[MAX_THREADS];

static size_t hashed_slot(size_t home, size_t probe)
{
    size_t slot = (home + probe) % MAX_OPS;

    return slot < MAX_THREADS ? slot + MAX_THREADS : slot;
}

static bool claim(size_t slot, void *request)
{
    void *present = RELAXED(requests[slot]);
    if (present) {
        return present == request;
    }
    if (unlikely(threads_compete)) {
        return atomic_compare_exchange_strong(&requests[slot], &present, request);
    }
    atomic_store_explicit(&requests[slot], request, memory_order_relaxed);
    return true;
}

void requests_add(op_entry_t op, bool is_in_callers_memory)
{
    void *request = (void *)(uintptr_t)op.request;
    size_t home = pointer_hash(request, OP_BITS);
    const thread_t *self = thread_self();

    op.thread = self->slot;
    op.serial = self->entry->serial;
    if (is_in_callers_memory && self->entry->call != CALL_nothing) {
        record->ops[self->slot] = op;
        on_stacks[self->slot] = request;
        return;
    }
    for (size_t i = 0; i < OP_PROBES; i++) {
        size_t slot = hashed_slot(home, i);
        if (claim(slot, request)) {
            record->ops[slot] = op;
            return;
        }
    }
    rank_set_flag(RANK_OP_OVERFLOW);
}

void requests_remove(const void *request)
{
    size_t home = pointer_hash(request, OP_BITS);

    if (on_stacks[thread_state.slot] == request) {
        record->ops[thread_state.slot].request = 0;
        on_stacks[thread_state.slot] = NULL;
        return;
    }
    for (size_t i = 0; i < OP_PROBES; i++) {
        size_t slot = hashed_slot(home, i);
        if (RELAXED(requests[slot]) == request) {
            record->ops[slot].request = 0;
            /* The entry is cleared before another thread may claim it. */
            atomic_store_explicit(&requests[slot], NULL, memory_order_release);
            return;
        }
    }
}

/* An entry does not say which worker it belongs to, so all go. */
void requests_forget_all(void)
{
    pthread_mutex_lock(&refresh_lock);
    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        if (requests[slot]) {
            record->ops[slot].request = 0;
            requests[slot] = NULL;
        }
    }
    pthread_mutex_unlock(&refresh_lock);
}

static void list_links(void)
{
    uint32_t count = 0;
    for (link_t *link = NULL; count < MAX_STUCK_LINKS && (link = pointer_map_next(&links, link));) {
        link_entry_t entry = {.peer = link->peer,
                              .pending = link->pending_count + link->is_backlogged,
                              .held = link->queues[QUEUE_MESSAGES].count +
                                      link->queues[QUEUE_STRAYS].count,
                              .completions = link->completions,
                              .wiring_up = link->is_wiring_up || wire_awaits_reply(link->peer)};
        if (link->iface && (entry.pending || entry.held || entry.completions || entry.wiring_up)) {
            record->links[count++] = entry;
        }
    }
    record->link_count = count;
}

void requests_refresh(void)
{
    pthread_mutex_lock(&refresh_lock);
    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        void *request = requests[slot];
        if (request) {
            record->ops[slot].completed = REAL(ucp_request_is_completed)(request) != 0;
        }
    }
    for (size_t slot = 0; slot < MAX_THREADS; slot++) {
        void *request = on_stacks[slot];
        record->ops[slot].completed =
            !request || op_outlived_call(record, slot) || REAL(ucp_request_is_completed)(request);
    }
    list_links();
    pthread_mutex_unlock(&refresh_lock);
}

/* A probe shows only the first message that matches. So this lists the tags
 * with a given prefix by taking the first, then asking for each place where
 * another could first differ from it. */
static void list_unexpected(ucp_worker_h worker, uint64_t prefix, uint64_t fixed_bits,
                            uint32_t *count)
{
    ucp_tag_recv_info_t info;

    if (*count == MAX_UNEXPECTED || !REAL(ucp_tag_probe_nb)(worker, prefix, fixed_bits, 0, &info)) {
        return;
    }
    record->unexpected[(*count)++] = (unexpected_entry_t){info.sender_tag, info.length};
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        if (!(fixed_bits & bit)) {
            fixed_bits |= bit;
            list_unexpected(worker, (info.sender_tag ^ bit) & fixed_bits, fixed_bits, count);
        }
    }
}

void requests_refresh_all(void)
{
    const worker_t *worker = pointer_map_find(&workers, ucx_thread.worker);

    requests_refresh();
    /* Another thread's worker may not be touched, and a rank in a one-sided
     * call may not have progressed the tagged one last; under MPI one thread
     * at a time may use them all. */
    bool may_use_all = record->head.flags & RANK_HAS_SHIM;
    uint32_t count = 0;
    for (const worker_t *other = NULL; (other = pointer_map_next(&workers, other));) {
        if (other->lives && other->has_tags && (other == worker || may_use_all)) {
            list_unexpected((ucp_worker_h)other->node.key, 0, 0, &count);
        }
    }
    record->unexpected_count = count;
    record->head.refreshes++;
}
