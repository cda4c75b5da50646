/* Traces collectives: whose data each member waits for, and with which types. Any thread may be in
 * these hooks. */
#include "injector/mpi/module.h"
#include "injector/mpi/types.h"
#include "protocol/hash.h"

typedef struct {
    trace_event_t event, signatures[2];
    uint32_t index;
} collective_t;

static bool has_equal_blocks(const extent_t *extent)
{
    return !extent->blocks || !extent->counts;
}

/* One that moves nothing need not wait, and neither need one with blocks of many sizes. */
static flow_t flow_of(const operation_t *operation, const mpi_call_t *call)
{
    const extent_t *source = operation->source_extent, *result = operation->result_extent;
    call_form_t form = call_form(call->call);

    if (form == FORM_FENCE || call->call == CALL_MPI_Barrier || call->call == CALL_MPI_Ibarrier) {
        return operation->object->entry->is_inter ? FLOW_UNKNOWN : FLOW_ALL;
    }
    if (operation->object->entry->is_inter || !has_equal_blocks(source) ||
        !has_equal_blocks(result) || (!extent_bytes(source) && !extent_bytes(result))) {
        return FLOW_UNKNOWN;
    }
    switch (form) {
    case FORM_BCAST:
    case FORM_SCATTER:
        return FLOW_FROM_ROOT;
    case FORM_REDUCE:
    case FORM_GATHER:
        return FLOW_TO_ROOT;
    case FORM_EXSCAN:
        return FLOW_UPWARD;
    case FORM_ALLREDUCE:
        return strcasestr(call_name(call->call), "scan") ? FLOW_UPWARD : FLOW_ALL;
    case FORM_ALLGATHER:
    case FORM_ALLTOALL:
        return FLOW_ALL;
    default:
        return FLOW_UNKNOWN;
    }
}

/* Each block starts with the same items as any other, unless each pair has counts of its own. */
static trace_event_t signature_of(const extent_t *extent, const operation_t *operation)
{
    bool is_compared = modules_audit && call_kind(operation->call) == KIND_COLLECTIVE &&
                       operation->object->is_comm && !operation->object->entry->is_inter &&
                       !(call_form(operation->call) == FORM_ALLTOALL && extent->counts) &&
                       extent_bytes(extent);

    return !is_compared
               ? (trace_event_t){0}
               : (trace_event_t){.kind = TRACE_SIGNATURE,
                                 .type = types_trace(extent->type),
                                 .size = extent->counts ? extent_bytes(extent)
                                                        : type_bytes(extent->type, extent->count)};
}

static int members_of(const mpi_call_t *call, const object_t *object)
{
    handle_t group = 0;
    int size = 0;

    if (call->args.win) {
        mpi.Win_get_group(call->args.win, &group);
        mpi.Group_size(group, &size);
        mpi.Group_free(&group);
    } else if (object->is_comm && call->args.comm) {
        mpi.Comm_size(call->args.comm, &size);
    }
    return size;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    collective_t *collective = state;

    if (!modules_trace || !operation->object || !call->sequence) {
        return PASSED;
    }
    collective->event = module_event(TRACE_COLLECTIVE, call->call, call->site, operation->object);
    collective->event.start = (int64_t)call->sequence;
    collective->event.peer = call->args.root;
    collective->event.tag = members_of(call, operation->object);
    collective->event.link = flow_of(operation, call);
    collective->signatures[0] = signature_of(operation->source_extent, operation);
    collective->signatures[1] = signature_of(operation->result_extent, operation);
    return ACTED;
}

static void start(operation_t *operation, void *state)
{
    collective_t *collective = state;

    if (operation->is_persistent) {
        collective->event.start = (int64_t)hash_mix((uint64_t)collective->event.start, 1);
    }
    collective->index = trace_add(collective->event);
    for (int i = 0; i < 2 && collective->index; i++) {
        if (collective->signatures[i].type) {
            collective->signatures[i].link = collective->index;
            trace_add(collective->signatures[i]);
        }
    }
}

static void complete(operation_t *operation, void *state)
{
    const collective_t *collective = state;

    if (collective->index && !operation->is_abandoned) {
        trace_add((trace_event_t){.kind = TRACE_DONE, .link = collective->index});
    }
}

const module_t trace_collectives_module = {.fault = "audit_mpi",
                                           .state_size = sizeof(collective_t),
                                           .post = post,
                                           .start = start,
                                           .complete = complete};
