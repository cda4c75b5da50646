/* Traces one-sided accesses and what synchronises them. The runner then looks for two that nothing
 * orders. What a call gives to other ranks is traced before it, and what it takes from them after.
 * Any thread may be in these hooks. */
#include "injector/mpi/module.h"
#include "injector/mpi/types.h"

#include <stdlib.h>

typedef struct partners {
    int count, ranks[];
} partners_t;

static trace_event_t event_of(trace_kind_t kind, const mpi_call_t *call, const object_t *window)
{
    trace_event_t event = module_event(kind, call->call, call->site, window);

    event.peer = call->args.peer;
    return event;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    handle_t type = args->target_type ? args->target_type : args->in_type;
    int64_t count = args->target_type ? args->target_count : 1;

    if (!modules_trace || call_kind(call->call) != KIND_RMA || !operation->object ||
        args->peer < 0 || !type_bytes(type, count)) {
        return PASSED;
    }

    trace_event_t event = event_of(TRACE_ACCESS, call, operation->object);
    bool is_atomic = args->op || call_form(call->call) == FORM_ATOMIC;
    bool writes = args->op ? args->op != abi.no_op : is_atomic || args->out_type;
    bool is_alone = args->in_type && args->request;

    event.start = args->at;
    event.size = (uint64_t)count;
    event.type = types_trace_layout(type);
    event.link = args->op && writes ? (uint32_t)abi.op_number(args->op) : ANY_OPERATION;
    event.flags |= (args->in_type ? TRACED_READS : 0) | (writes ? TRACED_WRITES : 0) |
                   (is_atomic ? TRACED_ATOMIC : 0) | (is_alone ? TRACED_ALONE : 0);
    if (args->in_type) {
        __atomic_store_n(&operation->object->window.has_fetch, true, __ATOMIC_RELAXED);
    }
    if (!event.type && !trace_is_cut()) {
        return DECLINED("its target's type has gaps, and spans more than 256 MiB");
    }
    *(uint32_t *)state = trace_add(event);
    return is_alone ? ACTED : PASSED;
}

/* A fetch is done at its target once its request is complete. */
static void complete(operation_t *operation, void *state)
{
    (void)operation;
    trace_add((trace_event_t){.kind = TRACE_DONE, .link = *(uint32_t *)state});
}

static void keep_partners(partners_t **kept, const mpi_call_t *call)
{
    handle_t members = 0;
    int count;

    mpi.Group_size(call->args.group, &count);
    free(*kept);
    *kept = allocate(sizeof(**kept) + (size_t)count * sizeof(int));
    (*kept)->count = count;
    mpi.Win_get_group(call->args.win, &members);
    for (int i = 0; i < count; i++) {
        mpi.Group_translate_ranks(call->args.group, 1, &i, members, &(*kept)->ranks[i]);
    }
    mpi.Group_free(&members);
}

/* Post, start, complete and wait order ranks as messages do. */
static void exchange(trace_event_t event, const partners_t *partners, int tag)
{
    for (int i = 0; partners && i < partners->count; i++) {
        event.peer = partners->ranks[i];
        event.tag = tag;

        uint32_t index = trace_add(event);
        if (event.kind == TRACE_RECEIVE) {
            trace_add((trace_event_t){.kind = TRACE_DONE, .link = index});
        }
    }
}

/* MPI_PROC_NULL may have the same value as the peer of a call that names none. */
static bool has_no_target(const mpi_call_t *call)
{
    return call->args.peer < 0 &&
           (call->call == CALL_MPI_Win_lock || call->call == CALL_MPI_Win_unlock ||
            call->call == CALL_MPI_Win_flush || call->call == CALL_MPI_Win_flush_local);
}

static void before(mpi_call_t *call)
{
    object_t *object = modules_trace && (call->args.win || call->call == CALL_MPI_Win_free)
                           ? objects_find(call_object(call))
                           : NULL;
    call_form_t form = call_form(call->call);

    if (!object || has_no_target(call)) {
        return;
    }
    if (call->call == CALL_MPI_Win_post && call->args.group) {
        keep_partners(&object->window.origins, call);
        exchange(event_of(TRACE_SEND, call, object), object->window.origins, TAG_OF_POST);
    } else if (call->call == CALL_MPI_Win_complete) {
        exchange(event_of(TRACE_SEND, call, object), object->window.targets, TAG_OF_COMPLETE);
    } else if (form == FORM_CLOSE || form == FORM_FENCE || call->args.freed) {
        trace_add(event_of(form == FORM_CLOSE ? TRACE_UNLOCK : TRACE_FLUSH, call, object));
    } else if (call->call == CALL_MPI_Win_sync) {
        trace_add(event_of(TRACE_LOOK, call, object));
    }
}

static void add_window(const mpi_call_t *call)
{
    const object_t *object = objects_find(abi_load(call->args.new_win, 0));

    if (object) {
        trace_event_t event = event_of(TRACE_WINDOW, call, object);

        event.size = call->args.unit ? (uint64_t)call->args.unit : 1;
        event.flags |= call->call == CALL_MPI_Win_allocate_shared ? TRACED_SHARED : 0;
        trace_add(event);
    }
}

static void add_flush(const mpi_call_t *call, object_t *object)
{
    trace_event_t event = event_of(TRACE_FLUSH, call, object);
    bool is_local = call_form(call->call) == FORM_LOCAL_FLUSH;

    event.flags |= is_local ? TRACED_LOCAL : 0;
    if (!is_local || __atomic_load_n(&object->window.has_fetch, __ATOMIC_RELAXED)) {
        trace_add(event);
    }
}

static void after(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    object_t *object = modules_trace && args->win ? objects_find(args->win) : NULL;

    if (modules_trace && args->new_win) {
        add_window(call);
    }
    if (!object || has_no_target(call)) {
        return;
    }
    if (call->call == CALL_MPI_Win_start) {
        keep_partners(&object->window.targets, call);
        exchange(event_of(TRACE_RECEIVE, call, object), object->window.targets, TAG_OF_POST);
    } else if (call->call == CALL_MPI_Win_wait ||
               (call->call == CALL_MPI_Win_test && *args->flag)) {
        exchange(event_of(TRACE_RECEIVE, call, object), object->window.origins, TAG_OF_COMPLETE);
        free(object->window.origins);
        object->window.origins = NULL;
    } else if (call_kind(call->call) == KIND_LOCK) {
        trace_event_t event = event_of(TRACE_LOCK, call, object);

        event.flags |= args->lock_type == abi.lock_exclusive ? TRACED_EXCLUSIVE : 0;
        trace_add(event);
    } else if (call_kind(call->call) == KIND_FLUSH && call->call != CALL_MPI_Win_complete) {
        add_flush(call, object);
    }
}

const module_t trace_windows_module = {.fault = "audit_mpi",
                                       .state_size = sizeof(uint32_t),
                                       .post = post,
                                       .complete = complete,
                                       .before = before,
                                       .after = after};
