#include "injector/freedom/collectives.h"

#include "injector/freedom/requests.h"
#include "injector/mpi/comms.h"
#include "injector/mpi/shim.h"
#include "injector/runtime/thread.h"

/* The table has each collective's blocking, non-blocking and persistent rows in that order. */
static bool is_form_of(call_t call, call_t blocking)
{
    return call == blocking || call == blocking + 1;
}

static int64_t bytes_of(MPI_Datatype type, int count)
{
    return type && type != predefined.packed ? (int64_t)(type_bytes(type, count) & INT64_MAX) : -1;
}

/* The size that every member must agree on; negative where they need not. */
static int64_t common_bytes(call_t call, const call_args_t *args, int rank)
{
    if (is_form_of(call, CALL_MPI_Gather)) {
        return rank == args->root ? bytes_of(args->in_type, args->in_count)
                                  : bytes_of(args->out_type, args->out_count);
    }
    if (is_form_of(call, CALL_MPI_Scatter)) {
        return rank == args->root ? bytes_of(args->out_type, args->out_count)
                                  : bytes_of(args->in_type, args->in_count);
    }
    return args->op || is_form_of(call, CALL_MPI_Bcast) || is_form_of(call, CALL_MPI_Allgather) ||
                   is_form_of(call, CALL_MPI_Alltoall)
               ? bytes_of(args->in_type, args->in_count)
               : -1;
}

/* A program's own operations have no identity across ranks. */
static int64_t op_number(MPI_Op op)
{
    enum { FIRST_USER_OP = 15 };
    int64_t number = op && op != predefined.null_op ? PMPI(Op_c2f)(op) : -1;

    return number < FIRST_USER_OP ? number : FIRST_USER_OP;
}

static vote_t vote_on(const mpi_call_t *call, int rank)
{
    const call_args_t *args = &call->args;

    return vote_cast((int64_t[VOTE_FIELDS]){[VOTE_CALL] = call->call,
                                            [VOTE_ROOT] = args->root,
                                            [VOTE_OP] = op_number(args->op),
                                            [VOTE_BYTES] = common_bytes(call->call, args, rank)},
                     rank);
}

/* Open MPI and MPICH return from it at once, so no real system makes it wait. */
static bool is_empty_broadcast(const mpi_call_t *call)
{
    return is_form_of(call->call, CALL_MPI_Bcast) &&
           bytes_of(call->args.in_type, call->args.in_count) == 0;
}

/* All members decide by the collective's number on its communicator. */
static bool synchronises(const mpi_call_t *call, const comm_entry_t *comm)
{
    firing_t firing;

    return comm && call->args.comm && !comm->is_inter && !comm->has_strangers &&
           call_kind(call->call) == KIND_COLLECTIVE && thread_state.entry->call == call->call &&
           point_is_armed(POINT_MPI_SYNC) && !is_empty_broadcast(call) &&
           point_hit(&(hit_t){.point = POINT_MPI_SYNC,
                              .peer = NO_PEER,
                              .joint_number = comm->collectives,
                              .site = call->site,
                              .call = (uint16_t)call->call},
                     &firing);
}

/* Only where it is plain which buffer a rank reads and which it writes. */
static void watch_buffers(transfer_t *transfer, mpi_call_t *call, int rank)
{
    call_args_t *args = &call->args;
    bool is_bcast = is_form_of(call->call, CALL_MPI_Bcast),
         is_reduce = is_form_of(call->call, CALL_MPI_Reduce);
    bool is_reduction = is_reduce || is_form_of(call->call, CALL_MPI_Allreduce) ||
                        is_form_of(call->call, CALL_MPI_Scan);

    if (is_reduction || (is_bcast && rank == args->root)) {
        transfer_set_source(transfer, is_bcast ? args->in : args->out, args->in_count,
                            args->in_type);
    }
    if (is_bcast ? rank != args->root : is_reduction && (!is_reduce || rank == args->root)) {
        uint64_t bytes = type_bytes(args->in_type, args->in_count);

        transfer_set_result(transfer, args->in, args->in_count, args->in_type,
                            args->request && bytes && type_is_basic(args->in_type) &&
                                call_fires(call, POINT_MPI_RESULT, bytes, ACTION_POSTPONE));
        args->in = transfer->shadow ? transfer->shadow : args->in;
    }
    transfer_begin(transfer);
}

int collectives_vary(const mpi_call_t *call, int (*make)(const mpi_call_t *call))
{
    const comm_entry_t *comm = comms_find(args_object(&call->args));
    mpi_call_t varied = *call;

    if (call_manner(call->call) == MANNER_PREPARES) {
        return make(call);
    }
    if (audits && comm && comm->inside > 1) {
        violation(call->call, call->site,
                  "order the threads' collectives, or give each thread a communicator that was "
                  "duplicated before",
                  "%s began while another thread was in a collective on its communicator",
                  call_name(call->call));
    }

    operation_t *operation = call->args.request ? operation_create(call) : NULL;
    transfer_t blocking = transfer_of(call);
    if (comm && !comm->is_inter) {
        watch_buffers(operation ? &operation->transfer : &blocking, &varied, comm->rank);
    }
    call_fires(call, POINT_MPI_ENTER, 0, ACTION_PAUSE);
    if (synchronises(call, comm)) {
        vote_t own, *vote = operation ? &operation->vote : &own;

        *vote = vote_on(call, comm->rank);
        vote_hold(vote, call->args.comm, operation ? &operation->voting : NULL);
        if (!operation) {
            vote_check(vote, call->call, call->site);
        }
    }

    int result = make(&varied);
    if (operation) {
        return operation_track(operation, call, result);
    }
    transfer_clear(&blocking);
    call_fires(call, POINT_MPI_LEAVE, 0, ACTION_PAUSE);
    return result;
}

void collectives_audit_end(void)
{
    vote_t vote = vote_cast(
        (int64_t[VOTE_FIELDS]){CALL_MPI_Finalize, -1, -1, -1, requests_have_cancelled_send()},
        rank_self);
    MPI_Status status;
    int found = 0, bytes;

    vote_hold(&vote, predefined.world, NULL);
    vote_check(&vote, CALL_MPI_Finalize, 0);
    /* A send that is cancelled needs no receive. */
    for (const comm_entry_t *comm = NULL;
         !vote_largest(&vote, VOTE_CANCELS) && (comm = comms_next(comm));) {
        if (comm->context >= 0) {
            PMPI(Iprobe)
            (MPI_ANY_SOURCE, MPI_ANY_TAG, (MPI_Comm)(uintptr_t)comm->handle, &found, &status);
        }
        if (found) {
            PMPI(Get_count)(&status, predefined.byte, &bytes);
            violation(
                CALL_MPI_Finalize, 0,
                "receive every message before MPI_Finalize; do the tag and the communicator agree?",
                "a message was never received: %d bytes from rank %d, with tag %d", bytes,
                status.MPI_SOURCE, status.MPI_TAG);
        }
    }
}
