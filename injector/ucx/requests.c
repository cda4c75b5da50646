#include "injector/ucx/requests.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/objects.h"

#include <pthread.h>
#include <ucp/api/ucp.h>

enum { OP_BITS = 12, OP_PROBES = 16 };
_Static_assert(MAX_OPS == 1 << OP_BITS, "the hash fills the table");

/* The record's entries may be scribbled on; these pointers get followed. */
static void *_Atomic requests[MAX_OPS];
static const void *owners[MAX_OPS];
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

void requests_add(op_entry_t op, const void *worker, bool is_in_callers_memory)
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
            owners[slot] = worker;
            return;
        }
    }
    rank_set_flag(RANK_OP_OVERFLOW);
}

static bool clear(op_entry_t *op, uint64_t *bytes)
{
    *bytes = op->bytes;
    op->request = 0;
    return op->kind == OP_RECV || op->kind == OP_MATCHED_RECV;
}

bool requests_remove(const void *request, uint64_t *bytes)
{
    size_t home = pointer_hash(request, OP_BITS);

    if (on_stacks[thread_state.slot] == request) {
        on_stacks[thread_state.slot] = NULL;
        return clear(&record->ops[thread_state.slot], bytes);
    }
    for (size_t i = 0; i < OP_PROBES; i++) {
        size_t slot = hashed_slot(home, i);

        if (RELAXED(requests[slot]) == request) {
            bool is_receive = clear(&record->ops[slot], bytes);

            /* The entry is cleared before another thread may claim it. */
            atomic_store_explicit(&requests[slot], NULL, memory_order_release);
            return is_receive;
        }
    }
    return false;
}

void requests_forget_worker(const void *worker)
{
    pthread_mutex_lock(&refresh_lock);
    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        if (requests[slot] && (owners[slot] == worker || !owners[slot])) {
            record->ops[slot].request = 0;
            requests[slot] = NULL;
        }
    }
    pthread_mutex_unlock(&refresh_lock);
}

void requests_refresh(void)
{
    pthread_mutex_lock(&refresh_lock);
    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        void *request = requests[slot];
        if (request) {
            const worker_t *owner = pointer_map_find(&workers, owners[slot]);

            record->ops[slot].worker = owner ? owner->number : 0;
            record->ops[slot].completed = REAL(ucp_request_is_completed)(request) != 0;
        }
    }
    for (size_t slot = 0; slot < MAX_THREADS; slot++) {
        void *request = on_stacks[slot];
        record->ops[slot].completed =
            !request || op_outlived_call(record, slot) || REAL(ucp_request_is_completed)(request);
    }
    pthread_mutex_unlock(&refresh_lock);
}

COLD void requests_note_truncation(void *request, uint64_t room)
{
    ucp_tag_recv_info_t info;

    REAL(ucp_tag_recv_request_test)(request, &info);
    record->head.truncated.tag = info.sender_tag;
    record->head.truncated.sent = info.length;
    record->head.truncated.room = room;
}

void requests_find_truncation(void)
{
    pthread_mutex_lock(&refresh_lock);
    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        void *request = requests[slot];

        if (request && record->ops[slot].kind == OP_RECV &&
            REAL(ucp_request_check_status)(request) == UCS_ERR_MESSAGE_TRUNCATED) {
            requests_note_truncation(request, record->ops[slot].bytes);
        }
    }
    pthread_mutex_unlock(&refresh_lock);
}

size_t requests_count(void)
{
    size_t count = 0;

    for (size_t slot = 0; slot < MAX_OPS; slot++) {
        count += requests[slot] != NULL;
    }
    return count;
}
