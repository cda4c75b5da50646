#include "injector/mpi/windows.h"

#include "injector/mpi/extents.h"
#include "injector/mpi/objects.h"
#include "injector/runtime/device.h"
#include "injector/runtime/idle.h"
#include "injector/ucx/pending.h"
#include "protocol/hash.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock_table = PTHREAD_MUTEX_INITIALIZER;

/* The latest fetching atomic, whose result is there after the next flush. */
static _Thread_local struct {
    const void *result;
    size_t size;
    uint64_t operation, outcome;
} fetch;

/* The thread has made no one-sided call but flushes and MPI_Win_sync since its last flush. */
static _Thread_local bool has_nothing_to_flush;

void windows_replace_lock(lock_entry_t old, lock_entry_t fresh)
{
    pthread_mutex_lock(&lock_table);
    for (int i = 0; i < MAX_LOCKS; i++) {
        lock_entry_t *entry = &record->locks[i];
        if (entry->window == old.window && (!old.window || entry->target == old.target)) {
            *entry = fresh;
            break;
        }
    }
    pthread_mutex_unlock(&lock_table);
}

static bool is_fetch(call_t call)
{
    return call_form(call) == FORM_ATOMIC;
}

static bool is_flush(call_t call)
{
    return call_form(call) == FORM_FLUSH || call_form(call) == FORM_LOCAL_FLUSH;
}

static void note_fetch(const call_args_t *args)
{
    uint64_t size = type_bytes(args->in_type, 1);

    /* With no flush since the last one, nothing shows that this is futile. */
    thread_state.spinning = thread_state.spinning && !fetch.result;

    fetch.result = device_objection(args->in) ? NULL : args->in;
    fetch.size = size < sizeof(uint64_t) ? size : sizeof(uint64_t);
    fetch.operation = hash_mix(hash_mix(args->win, (uint64_t)args->peer), (uint64_t)args->at);
}

/* The same atomic with the same result as last time has changed nothing, and neither has a flush of
 * nothing. */
static void note_flush(void)
{
    uint64_t value = 0;

    if (fetch.result) {
        memcpy(&value, fetch.result, fetch.size);
    }

    uint64_t outcome = fetch.result ? hash_mix(fetch.operation, value) : 0;
    thread_state.spinning = fetch.result ? outcome == fetch.outcome : has_nothing_to_flush;
    fetch.outcome = outcome;
    has_nothing_to_flush = true;
    fetch.result = NULL;
}

void windows_end_epoch(void)
{
    fetch.result = NULL; /* its buffer may soon be gone */
    thread_state.spinning = false;
}

/* While a thread spins, its atomics and flushes are polls and not progress. */
static bool is_poll(call_t call)
{
    return call_manner(call) == MANNER_POLLS ||
           (thread_state.spinning && (is_fetch(call) || is_flush(call)));
}

thread_entry_t *windows_enter(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    /* A lock call's tag says whether it wants the lock for itself. */
    int32_t tag = args->lock_type && args->lock_type == abi.lock_exclusive;
    thread_entry_t *entry = is_poll(call->call)
                                ? idle_begin_poll(call->call, args->win, args->peer, tag)
                                : thread_enter(call->call, args->win, args->peer, tag);
    object_t *window = abi_is_active && args->group ? objects_find(args->win) : NULL;

    if (entry && abi_is_active && is_fetch(call->call)) {
        note_fetch(args);
    }
    if (abi.has_unsafe_swap && args->op == abi.replace && args->in_type && args->target_type) {
        rank_set_flag(RANK_SWAPS);
    }
    if (window) {
        objects_note_partners(window->entry, args->group);
    }
    return entry;
}

void windows_leave(const mpi_call_t *call, thread_entry_t *entry)
{
    lock_entry_t lock = {call->args.win, call->args.peer,
                         call->args.lock_type && call->args.lock_type == abi.lock_exclusive};

    if (!entry) {
        return;
    }
    has_nothing_to_flush =
        has_nothing_to_flush && (is_flush(call->call) || call->call == CALL_MPI_Win_sync);
    if (call_kind(call->call) == KIND_LOCK) {
        windows_replace_lock((lock_entry_t){0}, lock);
    } else if (is_flush(call->call)) {
        note_flush();
    } else if (call_kind(call->call) == KIND_FLUSH) {
        windows_replace_lock(lock, (lock_entry_t){0});
        windows_end_epoch();
    }
    if (!is_poll(call->call)) {
        thread_leave(entry);
        return;
    }
    if (unlikely(thread_state.measuring)) {
        pending_note_window_poll();
    }
    if (idle_count_poll(&thread_state)) {
        pending_park();
    }
    idle_end_poll(entry);
}
