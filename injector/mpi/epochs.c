#include "injector/mpi/epochs.h"

#include "injector/mpi/held.h"

int epochs_access(operation_t *operation, const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    object_t *object = objects_find(args->win);

    if (object && !call->is_answered && (args->op || call_form(call->call) == FORM_ATOMIC)) {
        held_issue_accumulates(object, args->peer);
    }

    int result = call->make(call);
    if (!object || result != MPI_SUCCESS || args->peer == abi.no_process) {
        return result;
    }

    /* Only now may another thread's flush complete it. */
    window_t *window = &object->window;
    __atomic_store_n(&window->has_unsynchronised, true, __ATOMIC_RELAXED);
    if (operation) {
        windows_lock();
        operation->holders++;
        operation->serial = ++window->accesses;
        operation->previous = window->pending.last;
        *(operation->previous ? &operation->previous->next : &window->pending.first) = operation;
        window->pending.last = operation;
        windows_unlock();
    }
    return result;
}

/* It is in its window's list if it has a serial number. */
static void retire(operation_t *operation)
{
    window_t *window = &operation->object->window;

    *(operation->previous ? &operation->previous->next : &window->pending.first) = operation->next;
    *(operation->next ? &operation->next->previous : &window->pending.last) = operation->previous;
    operation->serial = 0;
    operation_release(operation);
}

void epochs_complete(operation_t *operation)
{
    windows_lock();
    operation_complete(operation);
    if (operation->serial) {
        retire(operation);
    }
    windows_unlock();
}

/* Operations after the horizon are other threads', which the call may not have completed. */
static int complete(const mpi_call_t *call, const scope_t *scope)
{
    window_t *window = &scope->window->window;

    modules_synchronise(call, scope);
    windows_lock();
    held_issue(scope);
    window->has_unsynchronised = window->has_unsynchronised && scope->is_local;

    uint64_t horizon = window->accesses;
    windows_unlock();

    int result = call->make(call);

    windows_lock();
    for (operation_t *next = window->pending.first, *operation;
         (operation = next) && operation->serial <= horizon;) {
        next = operation->next;
        if (scope->target == NO_PEER || operation->peer == scope->target) {
            epochs_complete(operation);
        }
    }
    held_release(scope, horizon);
    windows_unlock();
    return result;
}

int epochs_synchronise(const mpi_call_t *call, object_t *object)
{
    call_form_t form = call_form(call->call);
    bool names_target = call->call == CALL_MPI_Win_unlock || call->call == CALL_MPI_Win_flush ||
                        call->call == CALL_MPI_Win_flush_local;
    scope_t scope = {object, names_target ? call->args.peer : NO_PEER, form == FORM_LOCAL_FLUSH};
    bool completes = call_kind(call->call) == KIND_FLUSH || form == FORM_FENCE || call->args.freed;

    if (names_target && call->args.peer < 0) {
        return call->make(call);
    }

    int result = completes ? complete(call, &scope) : call->make(call);
    if (result == MPI_SUCCESS && (form == FORM_FENCE || form == FORM_OPEN || form == FORM_CLOSE)) {
        windows_lock();
        object->window.fences += form == FORM_FENCE;
        object->window.open_epochs += (form == FORM_OPEN) - (form == FORM_CLOSE);
        windows_unlock();
    }
    return result;
}
