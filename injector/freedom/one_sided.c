#include "injector/freedom/one_sided.h"

#include "injector/freedom/conflicts.h"
#include "injector/freedom/requests.h"
#include "injector/runtime/pointer_map.h"

#include <pthread.h>
#include <stdlib.h>

/* A queue that is full lets operations through, as a library's does. */
enum { MOST_PENDING = 4096 };

typedef struct pending {
    struct pending *next;
    uint64_t serial;
    call_args_t args;
    transfer_t transfer;
    bool is_postponed, is_fetch; /* a fetch is done at its target once it is done here */
    void *copy;                  /* of the data of a postponed update */
    MPI_Datatype kept_type;
    access_t *mark;
    uint32_t version;
} pending_t;

/* It is held while postponed operations go to MPI, so that no other thread's flush can pass them.
 */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pending_t *first, **last = &first;
static uint64_t serials;
static size_t count, held_updates;

typedef struct {
    MPI_Win window;
    int target; /* NO_PEER: all */
    bool is_local;
    uint64_t horizon; /* later operations are other threads' */
} scope_t;

static bool is_in(const pending_t *pending, const scope_t *scope)
{
    return pending->args.win == scope->window && pending->serial <= scope->horizon &&
           (scope->target == NO_PEER || pending->args.peer == scope->target);
}

static void issue(pending_t *pending)
{
    const call_args_t *a = &pending->args;

    if (!pending->is_postponed) {
        return;
    }
    pending->is_postponed = false;
    if (pending->is_fetch) {
        PMPI(Get)
        (a->in, a->in_count, a->in_type, a->peer, a->at, a->target_count, a->target_type, a->win);
        return;
    }
    if (a->op) {
        PMPI(Accumulate)
        (a->out, a->out_count, a->out_type, a->peer, a->at, a->target_count, a->target_type, a->op,
         a->win);
    } else {
        PMPI(Put)
        (a->out, a->out_count, a->out_type, a->peer, a->at, a->target_count, a->target_type,
         a->win);
    }
    if (--held_updates == 0) {
        record->head.flags &= ~(uint32_t)RANK_HOLDS_PUT;
    }
}

/* Accumulates to one target keep their order. */
static void issue_accumulates(const scope_t *scope)
{
    for (pending_t *pending = first; pending; pending = pending->next) {
        if (is_in(pending, scope) && pending->args.op) {
            issue(pending);
        }
    }
}

/* The rest go last first. */
static void issue_all(const scope_t *scope)
{
    pending_t **chosen = allocate((count + 1) * sizeof(void *));
    size_t length = 0;

    for (pending_t *pending = first; pending; pending = pending->next) {
        if (is_in(pending, scope) && !pending->args.op && (pending->is_fetch || !scope->is_local)) {
            chosen[length++] = pending;
        }
    }
    while (length > 0) {
        issue(chosen[--length]);
    }
    free(chosen);
    if (!scope->is_local) {
        issue_accumulates(scope);
    }
}

static void remove_done(const scope_t *scope)
{
    for (last = &first; *last;) {
        pending_t *pending = *last;

        if (is_in(pending, scope)) {
            transfer_end(&pending->transfer);
        }
        if (!is_in(pending, scope) || (scope->is_local && !pending->is_fetch)) {
            last = &pending->next;
            continue;
        }
        *last = pending->next;
        count--;
        transfer_clear(&pending->transfer);
        if (pending->kept_type) {
            PMPI(Type_free)(&pending->kept_type);
        }
        free(pending->copy);
        free(pending);
    }
}

static void on_request_completion(uint64_t serial)
{
    pthread_mutex_lock(&lock);
    for (pending_t *pending = first; pending && pending->serial <= serial;
         pending = pending->next) {
        if (pending->serial == serial) {
            conflicts_settle(pending->is_fetch ? pending->mark : NULL, pending->version);
            transfer_end(&pending->transfer);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void keep_target_type(pending_t *pending)
{
    if (!type_is_basic(pending->args.target_type)) {
        pending->args.target_type = pending->kept_type = type_keep(pending->args.target_type, 1);
    }
    pending->is_postponed = true;
}

static void prepare_update(pending_t *pending, const mpi_call_t *call)
{
    call_args_t *args = &pending->args;
    uint64_t bytes = type_bytes(args->out_type, args->out_count);

    transfer_set_source(&pending->transfer, args->out, args->out_count, args->out_type);
    if (!bytes || !type_is_basic(args->out_type) ||
        !type_bytes(args->target_type, args->target_count) ||
        !call_fires(call, POINT_MPI_UPDATE, bytes, ACTION_POSTPONE)) {
        return;
    }

    buffer_t origin = buffer_open(args->out, args->out_count, args->out_type);
    if (origin.bytes) {
        args->out = pending->copy = allocate(bytes);
        buffer_read(&origin, pending->copy);
        keep_target_type(pending);
    }
}

static void prepare_fetch(pending_t *pending, const mpi_call_t *call)
{
    call_args_t *args = &pending->args;
    int items = args->target_type ? args->in_count : 1;
    uint64_t bytes = type_bytes(args->in_type, items);

    pending->is_fetch = true;
    if (args->op != predefined.no_op) {
        transfer_set_source(&pending->transfer, args->out, args->target_type ? args->out_count : 1,
                            args->target_type ? args->out_type : args->in_type);
    }
    transfer_set_result(&pending->transfer, args->in, items, args->in_type,
                        bytes && type_is_basic(args->in_type) &&
                            call_fires(call, POINT_MPI_RESULT, bytes, ACTION_POSTPONE));
    if (pending->transfer.shadow) {
        args->in = pending->transfer.shadow;
    }
    if (pending->transfer.shadow && call->call == CALL_MPI_Get &&
        type_bytes(args->target_type, args->target_count)) {
        keep_target_type(pending);
    }
}

static bool is_fetch(call_t call)
{
    return call != CALL_MPI_Put && call != CALL_MPI_Rput && call != CALL_MPI_Accumulate &&
           call != CALL_MPI_Raccumulate;
}

static void enlist(pending_t *pending, const mpi_call_t *call)
{
    pending->serial = ++serials;
    pending->mark = audits ? conflicts_add(call, &pending->version) : NULL;
    transfer_begin(&pending->transfer);
    *last = pending;
    last = &pending->next;
    count++;
    if (pending->is_postponed && !pending->is_fetch) {
        held_updates++;
        rank_set_flag(RANK_HOLDS_PUT);
    }
}

int one_sided_access(const mpi_call_t *call)
{
    call_args_t args = call->args;
    bool is_postponed = false;
    uint64_t serial = 0;
    pending_t *pending =
        args.peer != MPI_PROC_NULL && __atomic_load_n(&count, __ATOMIC_RELAXED) < MOST_PENDING
            ? allocate(sizeof(*pending))
            : NULL;

    if (pending) {
        *pending = (pending_t){.args = args, .transfer = transfer_of(call)};
        (is_fetch(call->call) ? prepare_fetch : prepare_update)(pending, call);
        is_postponed = pending->is_postponed;
        args = pending->args;
    }
    pthread_mutex_lock(&lock);
    if (!is_postponed && held_updates && (args.op || call->call == CALL_MPI_Compare_and_swap)) {
        issue_accumulates(&(scope_t){args.win, args.peer, false, serials});
    }
    if (pending) {
        enlist(pending, call);
        serial = serials;
    }

    int result = is_postponed ? MPI_SUCCESS : call->varied(&args);
    pthread_mutex_unlock(&lock);
    if (!args.request || !serial) {
        return result;
    }

    operation_t *operation = operation_create(call);
    operation->on_completion = on_request_completion;
    operation->serial = serial;
    if (is_postponed) {
        *args.request = request_make_complete();
    }
    return operation_track(operation, call, result);
}

static void refuse_unsynchronised(MPI_Win window)
{
    for (const pending_t *pending = first; pending; pending = pending->next) {
        if (!window || pending->args.win == window) {
            violation(pending->transfer.call, pending->transfer.site,
                      "close the epoch with a fence, an unlock or MPI_Win_complete",
                      "%s was never synchronised", call_name(pending->transfer.call));
        }
    }
}

static bool has_any(const scope_t *scope)
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (const pending_t *pending = first; pending && !found; pending = pending->next) {
        found = is_in(pending, scope);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static int complete(const mpi_call_t *call, scope_t scope)
{
    if (has_any(&scope)) {
        call_fires(call, POINT_MPI_RMA_SYNC, 0, ACTION_PAUSE);
    }
    pthread_mutex_lock(&lock);
    scope.horizon = serials;
    if (audits && call->args.freed) {
        refuse_unsynchronised(scope.window);
    }
    for (const pending_t *pending = first; pending; pending = pending->next) {
        if (is_in(pending, &scope) && (pending->is_fetch || !scope.is_local)) {
            conflicts_settle(pending->mark, pending->version);
        }
    }
    issue_all(&scope);
    pthread_mutex_unlock(&lock);

    int result = call->varied(&call->args);
    pthread_mutex_lock(&lock);
    remove_done(&scope);
    pthread_mutex_unlock(&lock);
    return result;
}

int one_sided_synchronise(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    call_t name = call->call;
    scope_t scope = {args->freed ? *args->freed : args->win, args->peer,
                     name == CALL_MPI_Win_flush_local || name == CALL_MPI_Win_flush_local_all,
                     UINT64_MAX};
    int result =
        call_kind(name) == KIND_FLUSH || name == CALL_MPI_Win_fence || name == CALL_MPI_Win_free
            ? complete(call, scope)
            : call->varied(args);

    if (audits && result == MPI_SUCCESS && args->new_win) {
        conflicts_add_window(call);
    } else if (audits && result == MPI_SUCCESS) {
        pthread_mutex_lock(&lock);
        conflicts_note_epoch(call);
        pthread_mutex_unlock(&lock);
    }
    return result;
}

void one_sided_audit(void)
{
    refuse_unsynchronised(NULL);
}
