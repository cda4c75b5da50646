/* Traces sends, receives and probes with their types. The runner matches them, compares the types,
 * and takes the order that they give to ranks. Any thread may be in these hooks. */
#include "injector/mpi/module.h"
#include "injector/mpi/types.h"

enum { MOST_NESTED = 8 };

typedef struct {
    trace_event_t send, receive; /* each has no kind if the call has no such half */
    uint32_t received;
    status_t status;       /* for a blocking call that ignores its own */
    const status_t *given; /* where a blocking call has it */
} transfer_t;

/* A message that a probe has taken, by its handle. */
typedef struct {
    pointer_node_t node;
    uint32_t index;
} taken_t;

static pointer_map_t taken;

static bool is_synchronous(call_t call)
{
    return call == CALL_MPI_Ssend || call == CALL_MPI_Issend || call == CALL_MPI_Ssend_init;
}

static trace_event_t event_of(trace_kind_t kind, const mpi_call_t *call, const object_t *comm,
                              int peer, int tag)
{
    trace_event_t event = module_event(kind, call->call, call->site, comm);

    event.peer = peer == abi.any_source && kind != TRACE_SEND ? TRACE_ANY : peer;
    event.tag = tag;
    event.flags |=
        comm->entry->is_inter && comm->entry->side == (kind == TRACE_SEND) ? TRACED_SIDE : 0;
    event.flags |= is_synchronous(call->call) ? TRACED_SYNCHRONOUS : 0;
    return event;
}

static void add_type(trace_event_t *event, handle_t type, int64_t count)
{
    event->size = type_bytes(type, count);
    event->type = event->size && modules_audit ? types_trace(type) : 0;
}

static taken_t *taken_by(const mpi_call_t *call)
{
    return pointer_map_get(&taken, (void *)abi_load((void *)call->args.x1, 0), sizeof(taken_t));
}

static void finish_taken(const mpi_call_t *call)
{
    uint32_t index = call->args.x1 ? taken_by(call)->index : 0;

    if (index) {
        trace_events[index].site = call->site;
        trace_events[index].call = (uint16_t)call->call;
        add_type(&trace_events[index], call->args.in_type, call->args.in_count);
        taken_by(call)->index = 0;
    }
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    call_args_t *args = &call->args;
    transfer_t *transfer = state;
    call_kind_t kind = call_kind(call->call);
    bool is_both = call_form(call->call) == FORM_SEND_RECEIVE && !call->half;
    bool sends = kind == KIND_SEND || call->half == HALF_SEND || is_both;
    bool receives = (kind == KIND_RECEIVE && call->half != HALF_SEND) || is_both;
    int to = is_both ? args->to : args->peer;

    if (modules_trace && call_form(call->call) == FORM_MATCHED) {
        finish_taken(call);
    }
    if (modules_trace && args->parts && args->in_type) {
        return ACTED;
    }
    if (!modules_trace || !operation->object || (!sends && !receives)) {
        return PASSED;
    }
    if (sends && to != abi.no_process) {
        transfer->send =
            event_of(TRACE_SEND, call, operation->object, to, is_both ? args->out_tag : args->tag);
        add_type(&transfer->send, args->out_type ? args->out_type : args->in_type,
                 args->out_type ? args->out_count : args->in_count);
    }
    if (receives && args->peer != abi.no_process) {
        transfer->receive = event_of(TRACE_RECEIVE, call, operation->object, args->peer, args->tag);
        add_type(&transfer->receive, args->in_type, args->in_count);
        operation->wants_status = args->peer == abi.any_source || args->tag == MPI_ANY_TAG;
    }
    if (operation->wants_status && !args->request) {
        args->status = args->status == abi.no_status ? &transfer->status : args->status;
        transfer->given = args->status;
    }
    return ACTED;
}

static void start(operation_t *operation, void *state)
{
    transfer_t *transfer = state;

    operation->traced_send = transfer->send.kind ? trace_add(transfer->send) : 0;
    transfer->received = transfer->receive.kind ? trace_add(transfer->receive) : 0;
}

static void cancel(operation_t *operation, void *state)
{
    const transfer_t *transfer = state;
    uint32_t index = transfer->received ? transfer->received : operation->traced_send;

    /* Unless its status says otherwise. */
    if (index && operation->is_active) {
        trace_events[index].flags |= TRACED_CANCELLED;
        operation->wants_status = true;
    }
}

static void settle(trace_event_t *event, const status_t *status)
{
    int is_cancelled = 0;

    if (event->flags & TRACED_CANCELLED) {
        mpi.Test_cancelled(status, &is_cancelled);
        event->flags ^= is_cancelled ? 0 : TRACED_CANCELLED;
    }
    if (event->kind == TRACE_RECEIVE && !is_cancelled) {
        event->peer = event->peer == TRACE_ANY ? status_source(status) : event->peer;
        event->tag = event->tag == TRACE_ANY ? status_tag(status) : event->tag;
    }
}

/* Partitions are not matched, so the rank is taken to have heard from all. */
static void hear_partition(void)
{
    trace_add((trace_event_t){.kind = TRACE_PROBED});
}

static void complete(operation_t *operation, void *state)
{
    const transfer_t *transfer = state;
    const status_t *status = transfer->given ? transfer->given : operation->status;
    uint32_t index = transfer->received ? transfer->received : operation->traced_send;

    if (operation->partitions) {
        hear_partition();
    }
    /* A send that fails has sent nothing, but a receive that fails may have taken a message. */
    if (operation->has_failed) {
        if (operation->traced_send && !transfer->received) {
            trace_events[index].flags |= TRACED_CANCELLED;
        } else if (index) {
            trace_events[index].peer = TRACE_ANY;
        }
        return;
    }
    if (index && status) {
        settle(&trace_events[index], status);
    }
    if (index && !operation->is_abandoned &&
        (transfer->received || is_synchronous(operation->call))) {
        trace_add((trace_event_t){.kind = TRACE_DONE, .link = index});
    }
}

static void before(mpi_call_t *call)
{
    static _Thread_local status_t statuses[MOST_NESTED]; /* a callback may probe too */
    static _Thread_local unsigned next;

    if (modules_trace && call_kind(call->call) == KIND_PROBE &&
        call->args.status == abi.no_status) {
        call->args.status = &statuses[next++ % MOST_NESTED];
    }
    if (call->args.dropped && call_form(call->call) == FORM_TYPE) {
        types_forget(abi_load(call->args.dropped, 0));
    }
}

static void after(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    bool has_found = modules_trace && call_kind(call->call) == KIND_PROBE &&
                     (!args->flag || *args->flag) && args->peer != abi.no_process;
    const object_t *comm = has_found ? objects_find(args->comm) : NULL;
    bool takes = call_form(call->call) == FORM_MATCHED;

    if (comm) {
        uint32_t index = trace_add(event_of(takes ? TRACE_RECEIVE : TRACE_PROBED, call, comm,
                                            status_source(args->status), status_tag(args->status)));

        if (takes) {
            taken_by(call)->index = index;
            trace_add((trace_event_t){.kind = TRACE_DONE, .link = index});
        }
    }
    if (modules_trace && call->call == CALL_MPI_Parrived && args->flag && *args->flag) {
        hear_partition();
    }
    if (args->made && call_form(call->call) == FORM_TYPE) {
        types_forget(abi_load(args->made, 0));
    }
}

const module_t trace_messages_module = {.fault = "audit_mpi",
                                        .state_size = sizeof(transfer_t),
                                        .post = post,
                                        .start = start,
                                        .cancel = cancel,
                                        .complete = complete,
                                        .before = before,
                                        .after = after};
