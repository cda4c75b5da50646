#include "injector/mpi/windows.h"

#include "injector/mpi/comms.h"
#include "injector/mpi/shim.h"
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
    return call == CALL_MPI_Fetch_and_op || call == CALL_MPI_Compare_and_swap;
}

static bool is_flush(call_t call)
{
    return call >= CALL_MPI_Win_flush && call <= CALL_MPI_Win_flush_local_all;
}

static void note_fetch(const call_args_t *args)
{
    int size = 0;

    /* With no flush since the last one, nothing shows that this is futile. */
    thread_state.spinning = thread_state.spinning && !fetch.result;
    REAL(PMPI_Type_size)(args->in_type, &size);
    fetch.result = args->in;
    fetch.size = (size_t)size < sizeof(uint64_t) ? (size_t)size : sizeof(uint64_t);
    fetch.operation =
        hash_mix(hash_mix(HANDLE(args->win), (uint64_t)args->peer), (uint64_t)args->at);
}

/* The same atomic with the same result as last time has changed nothing. */
static void note_flush(void)
{
    uint64_t value = 0;

    if (fetch.result) {
        memcpy(&value, fetch.result, fetch.size);
    }

    uint64_t outcome = fetch.result ? hash_mix(fetch.operation, value) : 0;
    thread_state.spinning = fetch.result && outcome == fetch.outcome;
    fetch.outcome = outcome;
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

/* Open MPI 5 waits for the get, and is the first to have sessions. */
static void note_swap(MPI_Op op)
{
    static void *_Atomic unsafe_op;

    if (!unsafe_op) {
        unsafe_op = symbol_find("PMPI_Session_init") ? (void *)&unsafe_op
                                                     : shim_object("ompi_mpi_op_replace");
    }
    if ((void *)op == unsafe_op) {
        rank_set_flag(RANK_SWAPS);
    }
}

thread_entry_t *windows_enter(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    /* A lock call's tag says whether it wants the lock for itself. */
    int32_t tag = args->lock_type == MPI_LOCK_EXCLUSIVE;
    thread_entry_t *entry = is_poll(call->call)
                                ? idle_begin_poll(call->call, HANDLE(args->win), args->peer, tag)
                                : thread_enter(call->call, HANDLE(args->win), args->peer, tag);
    comm_entry_t *window = shim_is_active && args->group ? comms_find(HANDLE(args->win)) : NULL;

    if (entry && shim_is_active && is_fetch(call->call)) {
        note_fetch(args);
    }
    if (shim_is_active &&
        (call->call == CALL_MPI_Get_accumulate || call->call == CALL_MPI_Rget_accumulate)) {
        note_swap(args->op);
    }
    if (window) {
        comms_note_partners(window, args->group);
    }
    return entry;
}

void windows_leave(const mpi_call_t *call, thread_entry_t *entry)
{
    lock_entry_t lock = {HANDLE(call->args.win), call->args.peer,
                         call->args.lock_type == MPI_LOCK_EXCLUSIVE};

    if (!entry) {
        return;
    }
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
