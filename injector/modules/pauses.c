/* The points at which a fault that only delays, such as `pause` or leave_late, holds a rank: before
 * a send, a receive, a collective or a synchronisation, and after a collective. Any thread may be
 * in these hooks. */
#include "injector/mpi/module.h"

static point_t point_before(const mpi_call_t *call)
{
    call_kind_t kind = call_kind(call->call);

    return call_is_collective(call->call)                 ? POINT_MPI_ENTER
           : call->args.peer == abi.no_process            ? POINT_NONE
           : kind == KIND_SEND || call->half == HALF_SEND ? POINT_MPI_SEND
           : kind == KIND_RECEIVE                         ? POINT_MPI_RECEIVE
                                                          : POINT_NONE;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    point_t point = point_before(call);

    (void)state;
    return point != POINT_NONE && point_is_armed(point) && !operation->is_persistent ? ACTED
                                                                                     : PASSED;
}

/* The buffers are already MPI's, so an audit sees what another thread does to them meanwhile. */
static void enter(operation_t *operation, void *state, mpi_call_t *call)
{
    point_t point = point_before(call);

    (void)state;
    module_fires(call, point,
                 point == POINT_MPI_ENTER
                     ? 0
                     : extent_bytes(point == POINT_MPI_SEND ? operation->source_extent
                                                            : operation->result_extent),
                 ACTION_PAUSE);
}

static void after(const mpi_call_t *call)
{
    if (point_is_armed(POINT_MPI_LEAVE) && call_is_collective(call->call) && !call->args.request) {
        module_fires(call, POINT_MPI_LEAVE, 0, ACTION_PAUSE);
    }
}

static void synchronise(const mpi_call_t *call, const scope_t *scope)
{
    if (__atomic_load_n(&scope->window->window.has_unsynchronised, __ATOMIC_RELAXED)) {
        module_fires(call, POINT_MPI_RMA_SYNC, 0, ACTION_PAUSE);
    }
}

const module_t pauses_module = {
    .fault = "pause", .synchronise = synchronise, .post = post, .enter = enter, .after = after};
