/* Audit: two one-sided accesses must not overlap at their target, if one writes and one is not
 * atomic. They must be of one fence's epoch, or else both be unsynchronised at one moment, so no
 * ordering by the program can have come between. Each rank's latest accesses are on its host's
 * board. Any thread may be in these hooks; they write the board under the windows' lock. */
#include "injector/mpi/held.h"
#include "injector/runtime/remark.h"

#include <stdlib.h>

/* An access on the board, for as long as that has not gone to another. */
typedef struct {
    access_t *access;
    uint32_t version;
} mark_t;

/* This rank's places on the board that hold a fetch, as bits. A local flush settles only those. */
static uint32_t fetching;
_Static_assert(ACCESSES_PER_RANK == 32, "one bit for each");

static void add_window(const mpi_call_t *call)
{
    const object_t *parent = objects_find(call->args.comm);
    int64_t unit = call->args.unit ? call->args.unit : 1, *units;
    int size;

    if (!parent || parent->entry->has_strangers) {
        return;
    }
    mpi.Comm_size(call->args.comm, &size);
    units = allocate((size_t)size * sizeof(unit));
    mpi.Allgather(&unit, 1, abi.int64, units, 1, abi.int64, call->args.comm);

    object_t *object = objects_find(abi_load(call->args.new_win, 0));
    if (object) {
        object->window.size = size;
        object->window.units = units;
    } else {
        free(units);
    }
}

static void after(const mpi_call_t *call)
{
    if (modules_audit && call->args.new_win) {
        add_window(call);
    }
}

/* False where the bytes have gaps. */
static bool find_bytes(const call_args_t *args, int64_t unit, access_t *access)
{
    handle_t type = args->target_type ? args->target_type : args->in_type;
    int64_t count = args->target_type ? args->target_count : 1;
    uint64_t size = type_bytes(type, 1);
    intptr_t lower = 0, extent = (intptr_t)size, true_extent = extent;

    if (size && !type_is_basic(type)) {
        mpi.Type_get_extent(type, &lower, &extent);
        mpi.Type_get_true_extent(type, &lower, &true_extent);
    }
    access->start = args->at * unit + lower;
    access->end = access->start + (int64_t)size * count;
    return size && count > 0 && (uint64_t)true_extent == size &&
           (count == 1 || extent == true_extent);
}

/* MPI may take a lock only as it is released, but it orders what is done under it all the same. */
static bool conflict(const access_t *a, const access_t *b, bool is_same_origin)
{
    return a->window == b->window && a->epoch == b->epoch && a->target == b->target &&
           a->start < b->end && b->start < a->end && (a->writes || b->writes) &&
           !(a->is_atomic && b->is_atomic) &&
           (is_same_origin || !(a->is_exclusive || b->is_exclusive));
}

static COLD void compare(const access_t *own, int32_t origin, const access_t *shared)
{
    uint32_t version = shared->version;
    access_t other;

    if (version % 2 == 0) {
        return;
    }
    memcpy(&other, shared, sizeof(other));
    if (shared->version != version || !conflict(own, &other, origin == rank_self)) {
        return;
    }
    if (origin == rank_self) {
        remark_write(REMARK_COUNTERPART, call_name(other.call), other.site, 0, "%s", "");
    }
    module_violation(
        own->call, own->site, "put a flush or a fence between them, or make both accumulates",
        "%s conflicts with %s of rank %d in one epoch, at byte %lld of the window of rank %d",
        call_name(own->call), call_name(other.call), origin,
        (long long)(own->start > other.start ? own->start : other.start), own->target);
}

/* The first look needs no version: of two accesses that are published at once, the later one sees
 * the earlier one whole. */
static void compare_with_all(const access_t *own)
{
    int32_t target = own->target, ranks = record->head.world_size;
    int64_t start = own->start, end = own->end;

    for (int32_t origin = rank_first; origin < ranks && origin < AUDITED_RANKS; origin++) {
        const access_t *first = board->accesses[origin];

        for (const access_t *other = first; other < first + ACCESSES_PER_RANK; other++) {
            if (unlikely(other->end > start && other->target == target && other->start < end &&
                         other != own)) {
                compare(own, origin, other);
            }
        }
    }
}

static bool holds_exclusive_lock(handle_t window, int target)
{
    for (const lock_entry_t *lock = record->locks; lock < record->locks + MAX_LOCKS; lock++) {
        if (lock->window == window && lock->target == target) {
            return lock->exclusive;
        }
    }
    return false;
}

static mark_t publish(const object_t *object, const mpi_call_t *call)
{
    static unsigned next;
    const call_args_t *args = &call->args;
    unsigned place = next++ % ACCESSES_PER_RANK;
    access_t *own = &board->accesses[rank_self][place];
    bool is_locked = object->window.open_epochs > 0;

    uint32_t version = RELAXED(own->version);

    /* Only this rank writes it. The fence puts the even version before the new fields. */
    version += version % 2;
    atomic_store_explicit(&own->version, version, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    own->call = (uint16_t)call->call;
    own->site = call->site;
    own->is_atomic = args->op || call_form(call->call) == FORM_ATOMIC;
    own->writes = args->op ? args->op != abi.no_op : own->is_atomic || args->out_type;
    own->fetches = args->in_type != 0;
    fetching = (fetching & ~(1U << place)) | (uint32_t)own->fetches << place;
    own->is_exclusive = is_locked && holds_exclusive_lock(args->win, args->peer);
    own->target = args->peer;
    own->window = object->entry->id;
    own->epoch = is_locked ? 0 : object->window.fences;
    if (!find_bytes(args, object->window.units[args->peer], own)) {
        return (mark_t){0};
    }

    /* It is published before the others are read, so of two at once one sees the other. */
    mark_t mark = {own, ++own->version};
    compare_with_all(own);
    return mark;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    const object_t *object = operation->object;

    if (!modules_audit || call_kind(call->call) != KIND_RMA || !object || call->args.peer < 0 ||
        call->args.peer >= object->window.size) {
        return PASSED;
    }
    if (rank_self >= AUDITED_RANKS) {
        return DECLINED("conflicts are looked for only among the first 256 ranks");
    }
    windows_lock();
    *(mark_t *)state = publish(object, call);
    windows_unlock();
    return call->args.request && call->args.in_type ? ACTED : PASSED;
}

/* Keep an access of a fence's epoch: a later one in the same epoch may still conflict with it. */
static void settle(access_t *access, uint32_t version)
{
    if (access && access->version == version && version % 2 && !access->epoch) {
        access->version++;
    }
}

/* A fetch is done at its target once its request is complete. */
static void complete(operation_t *operation, void *state)
{
    (void)operation;
    settle(((mark_t *)state)->access, ((mark_t *)state)->version);
}

static void synchronise(const mpi_call_t *call, const scope_t *scope)
{
    (void)call;
    if (!modules_audit || rank_self >= AUDITED_RANKS) {
        return;
    }
    windows_lock();
    for (uint32_t rest = scope->is_local ? fetching : UINT32_MAX; rest; rest &= rest - 1) {
        access_t *own = &board->accesses[rank_self][__builtin_ctz(rest)];

        if (own->window == scope->window->entry->id &&
            (scope->target == NO_PEER || own->target == scope->target)) {
            settle(own, own->version);
        }
    }
    windows_unlock();
}

const module_t audit_conflicts_module = {.fault = "audit_mpi",
                                         .state_size = sizeof(mark_t),
                                         .post = post,
                                         .complete = complete,
                                         .after = after,
                                         .synchronise = synchronise};
