/* The freedom unbuffered_send: a standard send is made as a synchronous one. Any thread may be in
 * these hooks. */
#include "injector/mpi/module.h"

#include <limits.h>

/* The wait for a cancelled send is local, but no library on UCX can cancel a synchronous one. So a
 * send that would have been buffered goes from a copy, and can then be let go. */
enum { LARGEST_COPIED = 256 << 10 };

static int send_synchronously(const mpi_call_t *call)
{
    const call_args_t *a = &call->args;

    if (!a->request) {
        return mpi.Ssend(a->out, (int)a->out_count, a->out_type, a->peer, a->tag, a->comm);
    }
    return (call_manner(call->call) == MANNER_PREPARES ? mpi.Ssend_init : mpi.Issend)(
        a->out, (int)a->out_count, a->out_type, a->peer, a->tag, a->comm, a->request);
}

static bool copy_data(operation_t *operation, shadow_t *copy, call_args_t *args)
{
    if (buffer_open(&operation->source, operation->source_extent) || !operation->source.bytes ||
        !shadow_create(copy, &operation->source, true)) {
        return false;
    }
    buffer_copy(&copy->view, &operation->source);
    args->out = copy->view.base;
    if (operation->source.layout) {
        args->out_count = (int64_t)copy->view.bytes;
        args->out_type = abi.packed;
    }
    return true;
}

typedef struct {
    shadow_t copy;
    bool needs_no_buffer;
} unbuffered_t;

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    unbuffered_t *send = state;
    call_form_t form = call_form(call->call);
    bool is_whole = form == FORM_SEND_RECEIVE && !call->half;

    if (!point_is_armed(POINT_MPI_STANDARD_SEND) || call->args.out_count > INT_MAX ||
        !(form == FORM_STANDARD || call->half == HALF_SEND ||
          (is_whole && !module_is_asked(POINT_MPI_STANDARD_SEND, ACTION_UNBUFFER))) ||
        (is_whole ? call->args.to : call->args.peer) == abi.no_process) {
        return PASSED;
    }

    uint64_t bytes = extent_bytes(operation->source_extent);
    if (!module_fires(call, POINT_MPI_STANDARD_SEND, bytes, ACTION_UNBUFFER) || is_whole) {
        return PASSED;
    }
    call->make = send_synchronously;
    send->needs_no_buffer = call_manner(call->call) == MANNER_POSTS && bytes <= LARGEST_COPIED &&
                            (!bytes || copy_data(operation, &send->copy, &call->args));
    return send->needs_no_buffer ? ACTED : PASSED;
}

static void cancel(operation_t *operation, void *state)
{
    (void)state;
    operation->is_excused = true;
}

static bool abandon(operation_t *operation, void *state)
{
    (void)operation, (void)state;
    return true; /* MPI still needs the copy */
}

static void destroy(operation_t *operation, void *state)
{
    (void)operation;
    shadow_destroy(&((unbuffered_t *)state)->copy);
}

const module_t unbuffered_send_module = {.fault = "unbuffered_send",
                                         .state_size = sizeof(unbuffered_t),
                                         .post = post,
                                         .cancel = cancel,
                                         .abandon = abandon,
                                         .destroy = destroy};
