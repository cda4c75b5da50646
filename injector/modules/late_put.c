/* The freedom late_put: a put or an accumulate is copied, and reaches MPI only at its
 * synchronisation. Any thread may be in this hook. */
#include "injector/modules/postponing.h"
#include "injector/mpi/held.h"

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    bool is_update = call_kind(call->call) == KIND_RMA && !call->args.in_type;
    shadow_t copy;

    (void)state;
    if (!is_update || !point_is_armed(POINT_MPI_UPDATE) || held_is_void(call)) {
        return PASSED;
    }

    outcome_t outcome =
        postponing_decide(call, POINT_MPI_UPDATE, &operation->source, operation->source_extent,
                          held_objection(operation, call));
    if (!outcome.acted) {
        return outcome;
    }
    if (!shadow_create(&copy, &operation->source, false)) {
        return DECLINED("there is no room for a copy of its buffer");
    }
    buffer_copy(&copy.view, &operation->source);
    held_add(operation, call, &copy);
    return ACTED;
}

const module_t late_put_module = {.fault = "late_put", .post = post};
