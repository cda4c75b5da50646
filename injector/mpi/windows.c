/* One-sided calls: which locks a rank holds, and whether it only spins. */
#include "injector/mpi/wrap.h"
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

static void replace_lock(lock_entry_t old, lock_entry_t fresh)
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

static void leave_locked(thread_entry_t *entry, MPI_Win window, int target, int type)
{
    if (entry) {
        replace_lock((lock_entry_t){0},
                     (lock_entry_t){HANDLE(window), target, type == MPI_LOCK_EXCLUSIVE});
    }
    thread_leave(entry);
}

static void leave_unlocked(thread_entry_t *entry, MPI_Win window, int target)
{
    if (entry) {
        replace_lock((lock_entry_t){HANDLE(window), target, 0}, (lock_entry_t){0});
    }
    fetch.result = NULL;
    thread_state.spinning = false;
    thread_leave(entry);
}

static void leave_creating(thread_entry_t *entry, int result, const MPI_Win *window, MPI_Comm comm)
{
    if (entry && shim_is_active && result == MPI_SUCCESS) {
        comms_add_window(*window, comm);
    }
    thread_leave(entry);
}

/* While a thread spins, its atomics and flushes are polls and not progress. */
static thread_entry_t *enter_spinnable(call_t call, MPI_Win window, int target)
{
    return thread_self()->spinning ? idle_begin_poll(call, HANDLE(window), target, 0)
                                   : thread_enter(call, HANDLE(window), target, 0);
}

static void leave_spinnable(thread_entry_t *entry)
{
    if (entry && thread_state.spinning) {
        if (idle_count_poll(&thread_state)) {
            pending_park();
        }
        idle_end_poll(entry);
    } else {
        thread_leave(entry);
    }
}

static thread_entry_t *enter_fetch(call_t call, MPI_Win window, int target, MPI_Aint at,
                                   const void *result, MPI_Datatype type)
{
    thread_entry_t *entry = enter_spinnable(call, window, target);
    int size = 0;

    if (entry && shim_is_active) {
        /* With no flush since the last one, nothing shows that this is futile. */
        thread_state.spinning = thread_state.spinning && !fetch.result;
        REAL(PMPI_Type_size)(type, &size);
        fetch.result = result;
        fetch.size = (size_t)size < sizeof(uint64_t) ? (size_t)size : sizeof(uint64_t);
        fetch.operation = hash_mix(hash_mix(HANDLE(window), (uint64_t)target), (uint64_t)at);
    }
    return entry;
}

/* The same atomic with the same result as last time has changed nothing. */
static void leave_flush(thread_entry_t *entry)
{
    if (entry) {
        uint64_t value = 0;
        if (fetch.result) {
            memcpy(&value, fetch.result, fetch.size);
        }
        uint64_t outcome = fetch.result ? hash_mix(fetch.operation, value) : 0;
        thread_state.spinning = fetch.result && outcome == fetch.outcome;
        fetch.outcome = outcome;
        fetch.result = NULL;
    }
    leave_spinnable(entry);
}

/* These also complete a fetch, after which its buffer may be gone. */
static void leave_epoch(thread_entry_t *entry)
{
    fetch.result = NULL;
    thread_state.spinning = false;
    thread_leave(entry);
}

static thread_entry_t *enter_free(const MPI_Win *window)
{
    return comms_enter_collective(CALL_MPI_Win_free,
                                  shim_is_active && window ? HANDLE(*window) : 0);
}

static void leave_free(thread_entry_t *entry)
{
    if (entry) {
        comms_remove(entry->object);
    }
    leave_epoch(entry);
}

#define ON_WINDOW(name, target, tag) thread_enter(CALL_MPI_##name, HANDLE(window), target, tag)

#define CREATING(name, parameters, arguments)                                                      \
    WRAP(name, (UNPACK parameters, MPI_Win * window), (UNPACK arguments, window),                  \
         comms_enter_collective(CALL_MPI_##name, HANDLE(comm)),                                    \
         leave_creating(entry, result, window, comm))

#define FLUSHING(name, target, parameters, arguments)                                              \
    WRAP(name, parameters, arguments, enter_spinnable(CALL_MPI_##name, window, target),            \
         leave_flush(entry))

#define ALLOCATION MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm
#define ORIGIN     int count, MPI_Datatype type
#define TARGET     int target, MPI_Aint at, int target_count, MPI_Datatype target_type
#define PASSED     target, at, target_count, target_type

/* clang-format off */
CREATING(Win_create, (void *base, ALLOCATION), (base, size, unit, info, comm))
CREATING(Win_allocate, (ALLOCATION, void *base), (size, unit, info, comm, base))
CREATING(Win_allocate_shared, (ALLOCATION, void *base), (size, unit, info, comm, base))
CREATING(Win_create_dynamic, (MPI_Info info, MPI_Comm comm), (info, comm))
WRAP(Win_free, (MPI_Win *window), (window), enter_free(window), leave_free(entry))
WRAP(Win_fence, (int mode, MPI_Win window), (mode, window),
     comms_enter_collective(CALL_MPI_Win_fence, HANDLE(window)), leave_epoch(entry))

/* A lock call's tag says whether it wants the lock for itself. */
WRAP(Win_lock, (int type, int target, int mode, MPI_Win window), (type, target, mode, window),
     ON_WINDOW(Win_lock, target, type == MPI_LOCK_EXCLUSIVE),
     leave_locked(entry, window, target, type))
WRAP(Win_lock_all, (int mode, MPI_Win window), (mode, window), ON_WINDOW(Win_lock_all, NO_PEER, 0),
     leave_locked(entry, window, NO_PEER, MPI_LOCK_SHARED))
WRAP(Win_unlock, (int target, MPI_Win window), (target, window), ON_WINDOW(Win_unlock, target, 0),
     leave_unlocked(entry, window, target))
WRAP(Win_unlock_all, (MPI_Win window), (window), ON_WINDOW(Win_unlock_all, NO_PEER, 0),
     leave_unlocked(entry, window, NO_PEER))
WRAP(Win_complete, (MPI_Win window), (window), ON_WINDOW(Win_complete, NO_PEER, 0),
     leave_epoch(entry))
FLUSHING(Win_flush, target, (int target, MPI_Win window), (target, window))
FLUSHING(Win_flush_local, target, (int target, MPI_Win window), (target, window))
FLUSHING(Win_flush_all, NO_PEER, (MPI_Win window), (window))
FLUSHING(Win_flush_local_all, NO_PEER, (MPI_Win window), (window))
BLOCKING(Win_start, window, NO_PEER, 0, (MPI_Group group, int mode, MPI_Win window),
         (group, mode, window))
BLOCKING(Win_post, window, NO_PEER, 0, (MPI_Group group, int mode, MPI_Win window),
         (group, mode, window))
BLOCKING(Win_wait, window, NO_PEER, 0, (MPI_Win window), (window))
WRAP(Win_test, (MPI_Win window, int *flag), (window, flag),
     idle_begin_poll(CALL_MPI_Win_test, HANDLE(window), NO_PEER, 0), idle_end_poll(entry))

BLOCKING(Put, window, target, 0, (const void *data, ORIGIN, TARGET, MPI_Win window),
         (data, count, type, PASSED, window))
BLOCKING(Get, window, target, 0, (void *data, ORIGIN, TARGET, MPI_Win window),
         (data, count, type, PASSED, window))
BLOCKING(Accumulate, window, target, 0,
         (const void *data, ORIGIN, TARGET, MPI_Op op, MPI_Win window),
         (data, count, type, PASSED, op, window))
BLOCKING(Get_accumulate, window, target, 0,
         (const void *data, ORIGIN, void *old, int old_count, MPI_Datatype old_type, TARGET,
          MPI_Op op, MPI_Win window),
         (data, count, type, old, old_count, old_type, PASSED, op, window))
WRAP(Fetch_and_op,
     (const void *data, void *old, MPI_Datatype type, int target, MPI_Aint at, MPI_Op op,
      MPI_Win window),
     (data, old, type, target, at, op, window),
     enter_fetch(CALL_MPI_Fetch_and_op, window, target, at, old, type), leave_spinnable(entry))
WRAP(Compare_and_swap,
     (const void *data, const void *compare, void *old, MPI_Datatype type, int target,
      MPI_Aint at, MPI_Win window),
     (data, compare, old, type, target, at, window),
     enter_fetch(CALL_MPI_Compare_and_swap, window, target, at, old, type), leave_spinnable(entry))
/* clang-format on */
