#include "injector/freedom/conflicts.h"

#include "injector/freedom/buffer.h"
#include "injector/mpi/comms.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/remark.h"

#include <stdlib.h>

typedef struct {
    pointer_node_t node;
    int64_t *units; /* of displacements, by target */
    int size;
    int open_epochs; /* of locks and of MPI_Win_start */
    uint64_t fences;
} window_t;

static pointer_map_t windows;

void conflicts_add_window(const mpi_call_t *call)
{
    const comm_entry_t *comm = comms_find(HANDLE(call->args.comm));
    window_t *window = pointer_map_get(&windows, *call->args.new_win, sizeof(*window));
    int64_t unit = call->args.unit ? call->args.unit : 1;

    free(window->units);
    window->units = NULL;
    window->size = window->open_epochs = 0;
    window->fences = 0;
    if (comm && !comm->has_strangers) {
        PMPI(Comm_size)(call->args.comm, &window->size);
        window->units = allocate((size_t)window->size * sizeof(unit));
        PMPI(Allgather)
        (&unit, 1, predefined.int64, window->units, 1, predefined.int64, call->args.comm);
    }
}

void conflicts_note_epoch(const mpi_call_t *call)
{
    window_t *window = pointer_map_find(&windows, call->args.win);
    call_t name = call->call;

    if (window) {
        window->fences += name == CALL_MPI_Win_fence;
        window->open_epochs += call_kind(name) == KIND_LOCK || name == CALL_MPI_Win_start;
        window->open_epochs -= name == CALL_MPI_Win_unlock || name == CALL_MPI_Win_unlock_all ||
                               name == CALL_MPI_Win_complete;
    }
}

/* False where the bytes have gaps. */
static bool find_bytes(const call_args_t *args, int64_t unit, access_t *access)
{
    MPI_Datatype type = args->target_type ? args->target_type : args->in_type;
    int count = args->target_type ? args->target_count : 1;
    MPI_Aint lower, extent, true_lower, true_extent;

    if (!type_bytes(type, count)) {
        return false;
    }
    PMPI(Type_get_extent)(type, &lower, &extent);
    PMPI(Type_get_true_extent)(type, &true_lower, &true_extent);
    access->start = args->at * unit + true_lower;
    access->end = access->start + (int64_t)type_bytes(type, count);
    return (uint64_t)true_extent == type_bytes(type, 1) && (count == 1 || extent == true_extent);
}

static bool conflict(const access_t *a, const access_t *b)
{
    return a->window == b->window && a->epoch == b->epoch && a->target == b->target &&
           a->start < b->end && b->start < a->end && (a->writes || b->writes) &&
           !(a->is_atomic && b->is_atomic);
}

static void compare(const access_t *own, int32_t origin, const access_t *shared)
{
    uint32_t version = shared->version;
    access_t other;

    if (version % 2 == 0 || shared == own) {
        return;
    }
    memcpy(&other, shared, sizeof(other));
    if (shared->version != version || !conflict(own, &other)) {
        return;
    }
    if (origin == rank_self) {
        remark_write(REMARK_COUNTERPART, other.call, other.site, 0, "%s", "");
    }
    violation(own->call, own->site, "put a flush or a fence between them, or make both accumulates",
              "%s conflicts with %s of rank %d in one epoch, at byte %lld of the window of rank %d",
              call_name(own->call), call_name(other.call), origin,
              (long long)(own->start > other.start ? own->start : other.start), own->target);
}

access_t *conflicts_add(const mpi_call_t *call, uint32_t *version)
{
    static unsigned next;
    const call_args_t *args = &call->args;
    const window_t *window = pointer_map_find(&windows, args->win);
    const comm_entry_t *entry = comms_find(HANDLE(args->win));

    if (!window || !entry || rank_self >= AUDITED_RANKS || args->peer < 0 ||
        args->peer >= window->size) {
        return NULL;
    }

    access_t *own = &board->accesses[rank_self][next++ % ACCESSES_PER_RANK];
    own->version += own->version % 2;
    own->call = (uint16_t)call->call;
    own->site = call->site;
    own->is_atomic = args->op || call->call == CALL_MPI_Compare_and_swap;
    own->writes = args->op ? args->op != predefined.no_op
                           : call->call != CALL_MPI_Get && call->call != CALL_MPI_Rget;
    own->target = args->peer;
    own->window = entry->id;
    own->epoch = window->open_epochs ? 0 : window->fences;
    if (!find_bytes(args, window->units[args->peer], own)) {
        return NULL;
    }
    /* It is published before the others are read, so of two at once one sees the other. */
    *version = ++own->version;
    for (int32_t origin = 0; origin < rank_count && origin < AUDITED_RANKS; origin++) {
        for (int i = 0; i < ACCESSES_PER_RANK; i++) {
            compare(own, origin, &board->accesses[origin][i]);
        }
    }
    /* That of a fence's epoch can meet a later one of the same epoch, so it stays. */
    return own->epoch ? NULL : own;
}

void conflicts_settle(access_t *mark, uint32_t version)
{
    if (mark && mark->version == version) {
        mark->version++;
    }
}
