/* The freedom late_put: a put or an accumulate is copied, and reaches MPI only at its
 * synchronisation. Any thread may be in this hook. */
#include "injector/mpi/held.h"

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    bool is_update = call_kind(call->call) == KIND_RMA && !call->args.in_type;
    uint64_t bytes =
        is_update && point_is_armed(POINT_MPI_UPDATE) ? extent_bytes(operation->source_extent) : 0;
    shadow_t copy;

    (void)state;
    if (!bytes || !held_accepts(operation, call)) {
        return PASSED;
    }

    const char *objection = module_is_asked(POINT_MPI_UPDATE, ACTION_POSTPONE)
                                ? buffer_open(&operation->source, operation->source_extent)
                                : NULL;
    if (objection) {
        return DECLINED(objection);
    }
    if (!module_fires(call, POINT_MPI_UPDATE, bytes, ACTION_POSTPONE) ||
        buffer_open(&operation->source, operation->source_extent) || !operation->source.bytes) {
        return PASSED;
    }
    if (!shadow_create(&copy, &operation->source, false)) {
        return DECLINED("there is no room for a copy of its buffer");
    }
    buffer_copy(&copy.view, &operation->source);
    held_add(operation, call, &copy);
    return ACTED;
}

const module_t late_put_module = {.fault = "late_put", .post = post};
