#include "injector/mpi/observe.h"

#include "injector/mpi/awaited.h"
#include "injector/mpi/comms.h"
#include "injector/mpi/lifetime.h"
#include "injector/mpi/shim.h"
#include "injector/mpi/windows.h"
#include "injector/runtime/idle.h"

static void note_request(const mpi_call_t *call, uint64_t object, uint64_t sequence)
{
    const call_args_t *args = &call->args;

    if (shim_is_active && args->request) {
        awaited_note_post(*args->request, call->call, object, args->peer, args->tag, call->site)
            ->sequence = sequence;
    }
}

/* `parent` is NULL unless the call was a collective on it. */
static void note_objects(const mpi_call_t *call, const comm_entry_t *parent, uint64_t sequence)
{
    const call_args_t *args = &call->args;
    call_manner_t manner = call_manner(call->call);
    uint64_t child = args->new_win               ? HANDLE(*args->new_win)
                     : args->new_file            ? HANDLE(*args->new_file)
                     : manner == MANNER_PREPARES ? HANDLE(*args->request)
                     : args->new_comm && manner == MANNER_POSTS
                         ? HANDLE(*args->new_comm) /* not usable yet */
                         : 0;

    if (child && parent) {
        comms_add_child(child, parent, sequence);
    } else if (args->new_comm && manner == MANNER_BLOCKS) {
        comms_add(*args->new_comm, call->call == CALL_MPI_Comm_connect ||
                                       (parent && parent->is_inter && parent->side));
    }
}

static int observe_operation(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    uint64_t object = shim_is_active && args->freed ? HANDLE(*args->freed) : args_object(args);
    thread_entry_t *entry = call_manner(call->call) == MANNER_POLLS
                                ? idle_begin_poll(call->call, object, args->peer, args->tag)
                                : thread_enter(call->call, object, args->peer, args->tag);
    bool is_seen = entry && shim_is_active;
    comm_entry_t *comm = is_seen && call_is_collective(call->call) ? comms_find(object) : NULL;
    uint64_t sequence = comm ? comms_enter(comm, (collective_entry_t){call->site, args->root,
                                                                      (uint16_t)call->call, 0})
                             : 0;

    if (entry && call_kind(call->call) == KIND_REQUESTS) {
        awaited_note_wait(args->requests ? args->requests : &args->handle, args->count);
    }

    if (call->call >= CALL_MPI_Comm_accept && call->call <= CALL_MPI_Comm_join) {
        rank_set_flag(RANK_MEETS_OTHER_JOB);
    }

    int result = call->real(args);
    if (comm) {
        comms_leave(comm);
    }
    if (is_seen && result == MPI_SUCCESS) {
        note_request(call, object, sequence);
        note_objects(call, comm, sequence);
        if (args->freed) {
            comms_remove(object);
        }
    }
    if (args->win || args->freed) {
        windows_end_epoch();
    }
    if (call_manner(call->call) == MANNER_POLLS) {
        idle_end_poll(entry);
    } else {
        thread_leave(entry);
    }
    return result;
}

/* A persistent collective is an object of its own, and each start a collective call on it. */
static int observe_start(const mpi_call_t *call)
{
    for (int i = 0; shim_is_active && call->args.requests && i < call->args.count; i++) {
        posted_t *posted = pointer_map_find(&posted_requests, call->args.requests[i]);
        comm_entry_t *own = posted && call_is_collective(posted->call)
                                ? comms_find(HANDLE(call->args.requests[i]))
                                : NULL;

        if (own) {
            posted->object = own->handle;
            posted->sequence =
                comms_enter(own, (collective_entry_t){call->site, NO_PEER, posted->call, 0});
            comms_leave(own);
        }
    }
    return call->real(&call->args);
}

static int observe_one_sided(const mpi_call_t *call)
{
    thread_entry_t *entry = windows_enter(call);
    int result = call->real(&call->args);

    if (result == MPI_SUCCESS) {
        note_request(call, HANDLE(call->args.win), 0);
    }
    windows_leave(call, entry);
    return result;
}

int observe_call(const mpi_call_t *call)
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
    case KIND_LOCK:
    case KIND_RMA:
    case KIND_FLUSH:
        return observe_one_sided(call);
    default:
        return observe_operation(call);
    }
}
