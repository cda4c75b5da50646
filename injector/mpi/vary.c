#include "injector/mpi/vary.h"

#include "injector/mpi/completion.h"
#include "injector/mpi/epochs.h"
#include "injector/runtime/trace.h"
#include "injector/sites/calls.h"
#include "injector/watch/watch.h"

#include <limits.h>
#include <stdlib.h>

static bool has_started;

static bool plan_wants(const plan_t *plan)
{
    bool wants = plan && (calls_are_followed() || point_plan_has(ACTION_SKIP));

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

void vary_start(handle_t comm)
{
    hit_t hit = {.point = POINT_MPI_INIT, .peer = NO_PEER, .joint_number = 1};

    buffer_start(comm);
    if (vary_is_wanted() && !has_started) {
        operations_start();
        modules_audit = point_is_armed(POINT_MPI_INIT) && point_hit(&hit, &(firing_t){0});
        modules_trace = modules_audit || watch_is_planned();
        if (modules_trace) {
            trace_open(modules_audit);
        }
        has_started = true;
        modules_begin(comm == abi.self);
    }
}

void vary_finish(bool has_world)
{
    if (has_started) {
        completion_serve_orphans();
        modules_finalize(has_world);
        trace_note_modules();
    }
}

static void let_go(operation_t **operation)
{
    operation_release(*operation);
}

/* An error handler may throw. */
#define HELD __attribute__((cleanup(let_go), unused))

static int make_operation(mpi_call_t *call)
{
    HELD operation_t *operation = operation_post(call);
    object_t *window =
        call->args.win || call->call == CALL_MPI_Win_free ? objects_find(call_object(call)) : NULL;
    int result = !window                             ? call->make(call)
                 : call_kind(call->call) == KIND_RMA ? epochs_access(operation, call)
                                                     : epochs_synchronise(call, window);

    if (operation) {
        operation->has_failed = result != MPI_SUCCESS;
    }
    if (operation && result == MPI_SUCCESS && call->args.request) {
        return completion_track(operation, call);
    }
    if (operation && result == MPI_SUCCESS && call_form(call->call) == FORM_BEGIN &&
        operation->object) {
        operation->holders++;
        operation->object->split = operation;
    }
    return result;
}

static int post_send_half(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return mpi.Isend(args->out, (int)args->out_count, args->out_type, args->peer, args->tag,
                     args->comm, args->request);
}

static int receive_half(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return mpi.Recv(args->in, (int)args->in_count, args->in_type, args->peer, args->tag, args->comm,
                    args->status);
}

static int make_halves(mpi_call_t *send, mpi_call_t *receive)
{
    HELD operation_t *sending = operation_post(send);
    int result = send->make(send);

    if (result == MPI_SUCCESS) {
        result = make_operation(receive);

        int sent = mpi.Wait(send->args.request, abi.no_status);
        result = result ? result : sent;
    }
    return result;
}

/* As a library does it, so that each half gets the freedoms of its kind. */
static int send_and_receive(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    handle_t request = 0;
    mpi_call_t send = {call->call,     false,         call->site,
                       post_send_half, .args = *args, .half = HALF_SEND};
    mpi_call_t receive = {call->call,   false,         call->site,
                          receive_half, .args = *args, .half = HALF_RECEIVE};
    buffer_t replaced = {0};
    extent_t both = {args->in, 1, args->in_count, args->in_type, .counts = NULL};

    if (args->out_count > INT_MAX || args->in_count > INT_MAX ||
        (!args->out_type && (buffer_open(&replaced, &both) || replaced.bytes > INT_MAX))) {
        return make_operation(call);
    }

    void *copy = args->out_type ? NULL : allocate(replaced.bytes + 1);
    if (copy) {
        buffer_read(&replaced, copy);
        send.args.out = copy;
        send.args.out_count = replaced.layout ? (int64_t)replaced.bytes : args->in_count;
        send.args.out_type = replaced.layout ? abi.packed : args->in_type;
        buffer_close(&replaced);
    }
    send.args.in_type = receive.args.out_type = 0;
    send.args.peer = args->to;
    send.args.tag = args->out_tag;
    send.args.request = &request;

    int result = make_halves(&send, &receive);
    free(copy);
    return result;
}

static bool has_freedom_in_half(const mpi_call_t *call)
{
    return call_form(call->call) == FORM_SEND_RECEIVE && !call->args.request &&
           (module_is_asked(POINT_MPI_STANDARD_SEND, ACTION_UNBUFFER) ||
            (call->args.peer == abi.any_source &&
             module_is_asked(POINT_MPI_WILDCARD, ACTION_STEER)));
}

static int end_split_collective(mpi_call_t *call)
{
    object_t *file = objects_find(call->args.file);
    HELD operation_t *begun = file ? file->split : NULL;

    if (file) {
        file->split = NULL;
    }
    return make_operation(call);
}

static int dispatch(mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    call_kind_t kind = call_kind(call->call);
    call_form_t form = call_form(call->call);
    bool moves_data = args->in_type || args->out_type;

    if (kind == KIND_LOCAL) {
        return call->make(call);
    }
    if (form == FORM_PARTITIONED && args->handle) {
        return completion_hand_over(call);
    }
    if (kind == KIND_START || kind == KIND_REQUESTS) {
        return (kind == KIND_START ? completion_start : completion_ask)(call);
    }
    if (form == FORM_FREE_REQUEST || form == FORM_CANCEL) {
        return (form == FORM_CANCEL ? completion_cancel : completion_free)(call);
    }
    if (args->win && !moves_data && kind != KIND_COLLECTIVE) {
        object_t *window = objects_find(args->win);

        return window ? epochs_synchronise(call, window) : call->make(call);
    }
    if (kind == KIND_PROBE || form == FORM_GENERAL || args->comm == abi.no_comm) {
        return call->make(call);
    }
    return form == FORM_END            ? end_split_collective(call)
           : has_freedom_in_half(call) ? send_and_receive(call)
                                       : make_operation(call);
}

int vary_call(mpi_call_t *call, void (*note_results)(const mpi_call_t *call))
{
    bool has_modules = has_started && abi_is_active;

    if (has_modules) {
        modules_before(call);
    }

    int result = has_modules && !call->is_failing ? dispatch(call) : call->make(call);
    if (result == MPI_SUCCESS && abi_is_active) {
        note_results(call);
    }
    if (!has_modules) {
        return result;
    }
    if (result == MPI_SUCCESS) {
        modules_after(call);
    }
    /* Only a call that waits or looks can tell the program that a freed receive has ended. */
    if (call_manner(call->call) != MANNER_POSTS && call_kind(call->call) != KIND_LOCAL &&
        call_form(call->call) != FORM_FREE_REQUEST) {
        completion_serve_orphans();
    }
    return result;
}
