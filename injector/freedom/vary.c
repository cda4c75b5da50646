#include "injector/freedom/vary.h"

#include "injector/freedom/collectives.h"
#include "injector/freedom/matching.h"
#include "injector/freedom/messages.h"
#include "injector/freedom/one_sided.h"
#include "injector/freedom/requests.h"
#include "injector/mpi/shim.h"

static _Thread_local call_t outer_call;

static bool plan_wants(const plan_t *plan)
{
    bool wants = plan && plan->survey;

    for (point_t point = 0; plan && point < POINT_FIRST_ADDED; point++) {
        wants = wants || (point_info(point)->flags & POINT_MPI && point_is_armed(point));
    }

    return wants;
}

bool vary_is_wanted(void)
{
    enum { UNKNOWN, NO, YES };
    static _Atomic int answer;

    if (unlikely(RELAXED(answer) == UNKNOWN)) {
        answer = plan_wants(point_plan()) ? YES : NO;
    }
    return RELAXED(answer) == YES;
}

void vary_start(void)
{
    firing_t firing;

    if (!vary_is_wanted()) {
        return;
    }
    predefined = (predefined_t){.world = shim_object("ompi_mpi_comm_world"),
                                .byte = shim_object("ompi_mpi_byte"),
                                .packed = shim_object("ompi_mpi_packed"),
                                .int64 = shim_object("ompi_mpi_int64_t"),
                                .no_type = shim_object("ompi_mpi_datatype_null"),
                                .max = shim_object("ompi_mpi_op_max"),
                                .no_op = shim_object("ompi_mpi_op_no_op"),
                                .null_op = shim_object("ompi_mpi_op_null"),
                                .no_request = shim_object("ompi_request_null")};
    buffer_start();
    audits =
        point_is_armed(POINT_MPI_INIT) &&
        point_hit(&(hit_t){.point = POINT_MPI_INIT, .peer = NO_PEER, .joint_number = 1}, &firing);
}

void vary_finish(void)
{
    if (audits) {
        requests_audit();
        one_sided_audit();
        collectives_audit_end();
    }
}

static int pass_on(const mpi_call_t *call)
{
    return call->varied(&call->args);
}

static int dispatch(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    switch (call_kind(call->call)) {
    case KIND_SEND:
        return messages_send(call);
    case KIND_RECEIVE:
        return messages_receive(call);
    case KIND_PROBE:
        return matching_probe(call);
    case KIND_START:
        return requests_start(call);
    case KIND_REQUESTS:
        return requests_complete(call);
    case KIND_COLLECTIVE:
    case KIND_NEIGHBORS:
        return collectives_vary(call, args->win || args->new_win || call->call == CALL_MPI_Win_free
                                          ? one_sided_synchronise
                                          : pass_on);
    case KIND_RMA:
        return args->in_type || args->out_type ? one_sided_access(call)
                                               : one_sided_synchronise(call);
    case KIND_LOCK:
    case KIND_FLUSH:
        return one_sided_synchronise(call);
    default:
        return call->call == CALL_MPI_Request_free ? requests_free(call)
               : call->call == CALL_MPI_Cancel     ? requests_cancel(call)
                                                   : pass_on(call);
    }
}

static int vary(const call_args_t *args)
{
    const mpi_call_t *call = (const mpi_call_t *)((const char *)args - offsetof(mpi_call_t, args));
    call_t outer = outer_call;

    outer_call = call->call;

    int result = dispatch(call);
    outer_call = outer;
    requests_serve_orphans();
    return result;
}

/* A profiling tool passes a call on under its other name, and MPI makes calls of its own. A
 * program's callback may also run inside a call, and its calls do count. */
static bool is_inner(const mpi_call_t *call)
{
    const void *site = (const void *)(uintptr_t)call->site;

    return outer_call && (outer_call == call->call || symbol_is_in(site, "libmpi.so") ||
                          symbol_is_in(site, "mca_") || symbol_is_in(site, "libmca_"));
}

void vary_interpose(mpi_call_t *call)
{
    call_kind_t kind = call_kind(call->call);

    if (predefined.world && kind != KIND_INIT && kind != KIND_FINALIZE && kind != KIND_ABORT &&
        !is_inner(call)) {
        call->varied = call->real;
        call->real = vary;
    }
}
