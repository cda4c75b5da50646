#include "injector/freedom/messages.h"

#include "injector/freedom/matching.h"
#include "injector/freedom/requests.h"

static bool is_standard(call_t call)
{
    return call == CALL_MPI_Send || call == CALL_MPI_Isend || call == CALL_MPI_Send_init;
}

static int send_unbuffered(const mpi_call_t *call)
{
    const call_args_t *a = &call->args;

    if (!a->request) {
        return PMPI(Ssend)(a->out, a->out_count, a->out_type, a->peer, a->tag, a->comm);
    }
    return (call->call == CALL_MPI_Isend ? PMPI(Issend) : PMPI(Ssend_init))(
        a->out, a->out_count, a->out_type, a->peer, a->tag, a->comm, a->request);
}

static int finish(operation_t *operation, transfer_t *transfer, const mpi_call_t *call, int result)
{
    if (operation) {
        return operation_track(operation, call, result);
    }
    transfer_clear(transfer);
    return result;
}

int messages_send(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    if (args->peer == MPI_PROC_NULL) {
        return call->varied(args);
    }

    uint64_t bytes = type_bytes(args->out_type, args->out_count);
    operation_t *operation = args->request ? operation_create(call) : NULL;
    transfer_t blocking = transfer_of(call),
               *transfer = operation ? &operation->transfer : &blocking;

    transfer_set_source(transfer, args->out, args->out_count, args->out_type);
    if (call_manner(call->call) != MANNER_PREPARES) {
        transfer_begin(transfer);
        call_fires(call, POINT_MPI_SEND, bytes, ACTION_PAUSE);
    }

    bool is_unbuffered = is_standard(call->call) &&
                         call_fires(call, POINT_MPI_STANDARD_SEND, bytes, ACTION_UNBUFFER);
    return finish(operation, transfer, call,
                  is_unbuffered ? send_unbuffered(call) : call->varied(args));
}

int messages_receive(const mpi_call_t *call)
{
    call_args_t args = call->args;

    if (args.peer == MPI_PROC_NULL) {
        return call->varied(&args);
    }

    uint64_t bytes = type_bytes(args.in_type, args.in_count);
    operation_t *operation = args.request ? operation_create(call) : NULL;
    transfer_t blocking = transfer_of(call),
               *transfer = operation ? &operation->transfer : &blocking;

    transfer_set_result(transfer, args.in, args.in_count, args.in_type,
                        operation && bytes &&
                            call_fires(call, POINT_MPI_RESULT, bytes, ACTION_POSTPONE));
    if (transfer->shadow) {
        args.in = transfer->shadow;
        args.in_count = (int)transfer->result.bytes;
        args.in_type = predefined.packed;
    }
    if (call_manner(call->call) != MANNER_PREPARES) {
        transfer_begin(transfer);
        call_fires(call, POINT_MPI_RECEIVE, bytes, ACTION_PAUSE);
    }
    /* The send of MPI_Sendrecv may be what its senders wait for. */
    if (call->call != CALL_MPI_Sendrecv && call->call != CALL_MPI_Sendrecv_replace) {
        args.peer = matching_source(call);
    }
    return finish(operation, transfer, call, call->varied(&args));
}
