#include "injector/mpi/observe.h"

#include "injector/mpi/lifetime.h"
#include "injector/mpi/objects.h"
#include "injector/mpi/requests.h"
#include "injector/mpi/vary.h"
#include "injector/mpi/windows.h"
#include "injector/runtime/idle.h"
#include "injector/runtime/point.h"
#include "injector/sites/calls.h"
#include "injector/ucx/deferred.h"

/* A call that is being watched. It ends also when an error handler throws. */
typedef struct {
    const mpi_call_t *call;
    thread_entry_t *entry; /* NULL inside another call, as in a callback */
    comm_entry_t *comm;    /* of a collective */
} watch_t;

static _Thread_local comm_entry_t *outermost_comm;

/* A callback's collective on the same communicator takes the place of the call that it is in, and
 * so is not taken for another thread's. */
static uint64_t enter_collective(watch_t *watch, comm_entry_t *comm)
{
    const mpi_call_t *call = watch->call;

    if (!watch->entry && comm == outermost_comm) {
        objects_leave(comm);
    } else {
        watch->comm = comm;
    }
    outermost_comm = watch->entry ? comm : outermost_comm;
    return objects_enter(
        comm, (collective_entry_t){call->site, call->args.root, (uint16_t)call->call, 0});
}

static void end_watch(const watch_t *watch)
{
    outermost_comm = watch->entry ? NULL : outermost_comm;
    if (watch->comm) {
        objects_leave(watch->comm);
    }
    if (call_manner(watch->call->call) == MANNER_POLLS) {
        idle_end_poll(watch->entry);
    } else {
        thread_leave(watch->entry);
    }
}

static void end_window_watch(const watch_t *watch)
{
    windows_leave(watch->call, watch->entry);
}

/* Notes what a call has made, before the modules hear of its success. */
static void note_results(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    call_manner_t manner = call_manner(call->call);
    const object_t *parent = call->sequence ? objects_find(args->comm) : NULL;
    handle_t child = args->new_win               ? abi_load(args->new_win, 0)
                     : args->new_file            ? *args->new_file
                     : manner == MANNER_PREPARES ? abi_load(args->request, 0)
                     : args->new_comm && manner == MANNER_POSTS
                         ? abi_load(args->new_comm, 0) /* not usable yet */
                         : 0;

    if (child && parent) {
        objects_add_child(child, parent->entry, call->sequence);
    } else if (args->new_comm && manner == MANNER_BLOCKS) {
        objects_add_comm(abi_load(args->new_comm, 0),
                         call->call == CALL_MPI_Comm_connect ||
                             (parent && parent->entry->is_inter && parent->entry->side));
    }
}

static int make(mpi_call_t *call, handle_t object)
{
    int peer = call->args.peer;
    int result = vary_call(call, note_results);

    if (result == MPI_SUCCESS && abi_is_active && call->args.request) {
        requests_note_post(abi_load(call->args.request, 0), call->call, object, peer,
                           call->args.tag, call->site)
            ->sequence = call->sequence;
    }
    return result;
}

/* The handle of a persistent collective names its object too. */
static handle_t doomed_by(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return args->freed || args->closed ? call_object(call)
           : call_form(call->call) == FORM_FREE_REQUEST && args->requests
               ? abi_load(args->requests, 0)
               : 0;
}

static int observe_operation(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    handle_t handle = call_object(call);
    __attribute__((cleanup(end_watch)))
    watch_t watch = {call,
                     call_manner(call->call) == MANNER_POLLS
                         ? idle_begin_poll(call->call, handle, args->peer, args->tag)
                         : thread_enter(call->call, handle, args->peer, args->tag),
                     NULL};
    object_t *object =
        abi_is_active && call_is_collective(call->call) ? objects_find(handle) : NULL;
    object_t *doomed = abi_is_active && doomed_by(call) ? objects_find(doomed_by(call)) : NULL;
    uint64_t doomed_id = doomed ? doomed->entry->id : 0;

    if (object) {
        call->sequence = enter_collective(&watch, object->entry);
    }
    if (watch.entry && call_kind(call->call) == KIND_REQUESTS) {
        requests_note_wait(args->requests ? args->requests : &args->handle, args->count);
    }
    if (call->call == CALL_MPI_Comm_split_type && point_is_armed(POINT_HOST_QUERY)) {
        point_pass(POINT_HOST_QUERY, NO_PEER, 0);
    }
    if (call_form(call->call) == FORM_JOIN) {
        rank_set_flag(RANK_MEETS_OTHER_JOB);
    }
    if (call_form(call->call) == FORM_CANCEL) {
        deferred_complete_all();
    }
    if (args->win || args->freed) {
        windows_end_epoch();
    }

    int result = make(call, handle);
    /* Another thread may have got the handle already, for an object with another id. */
    if (doomed && doomed->entry->id != doomed_id) {
        watch.comm = NULL;
    } else if (doomed && result == MPI_SUCCESS) {
        objects_retire(doomed, doomed_id);
    }
    return result;
}

/* A persistent collective is an object of its own, and each start a collective call on it. */
static int observe_start(mpi_call_t *call)
{
    for (int i = 0; abi_is_active && call->args.requests && i < call->args.count; i++) {
        request_t *request = requests_lookup(abi_load(call->args.requests, (size_t)i));
        object_t *own =
            request && call_is_collective(request->call) ? objects_find(request->handle) : NULL;

        if (own) {
            request->object = request->handle;
            request->sequence = objects_enter(
                own->entry, (collective_entry_t){call->site, NO_PEER, request->call, 0});
            objects_leave(own->entry);
        }
    }
    return make(call, 0);
}

static int observe_one_sided(mpi_call_t *call)
{
    __attribute__((cleanup(end_window_watch), unused))
    watch_t watch = {call, windows_enter(call), NULL};

    return make(call, call->args.win);
}

static int observe_by_kind(mpi_call_t *call)
{
    switch (call_kind(call->call)) {
    case KIND_INIT:
        return lifetime_init(call);
    case KIND_FINALIZE:
        return lifetime_finalize(call);
    case KIND_ABORT:
        return lifetime_abort(call);
    case KIND_START:
        return observe_start(call);
    case KIND_LOCAL:
        return make(call, 0); /* it is no progress, and cannot wait */
    case KIND_LOCK:
    case KIND_RMA:
    case KIND_FLUSH:
        return observe_one_sided(call);
    default:
        return observe_operation(call);
    }
}

static bool is_root(const call_args_t *args)
{
    const object_t *comm = abi_is_active && args->root != NO_PEER ? objects_find(args->comm) : NULL;

    return comm && args->root == (comm->entry->is_inter ? abi.root : comm->entry->rank);
}

static bool has_found(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return call_manner(call->call) != MANNER_POLLS ||
           (args->flag ? *args->flag : args->done && *args->done);
}

static int observe_at_site(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    call_kind_t kind = call_kind(call->call);
    bool is_wildcard = abi_is_active && (kind == KIND_RECEIVE || kind == KIND_PROBE) &&
                       args->peer == abi.any_source;
    FOLLOWED site_call_t followed = {.address = call->site,
                                     .name = call_name(call->call),
                                     .call = call->call,
                                     .polls = call_manner(call->call) == MANNER_POLLS,
                                     .is_choice = (kind == KIND_REQUESTS || kind == KIND_PROBE) &&
                                                  (args->flag || args->index),
                                     .is_root = is_root(args),
                                     .is_wildcard = is_wildcard,
                                     .aside = kind == KIND_LOCAL ? ASIDE_OTHER : ASIDE_NOT};
    const status_t *status = is_wildcard && args->status != abi.no_status ? args->status : NULL;

    call_begin(&followed);

    int result = observe_by_kind(call);

    if (result == MPI_SUCCESS && has_found(call)) {
        call_succeed(&followed, status ? (uint64_t)status_source(status)
                                : kind == KIND_REQUESTS && args->index && !args->done
                                    ? (uint64_t)*args->index
                                    : 0);
    }
    return result;
}

int observe_call(mpi_call_t *call)
{
    if (thread_state.entry->call == CALL_nothing) {
        thread_state.entry->site = call->site;
    }
    return calls_are_followed() && call_kind(call->call) != KIND_ABORT ? observe_at_site(call)
                                                                       : observe_by_kind(call);
}
