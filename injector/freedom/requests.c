#include "injector/freedom/requests.h"

#include "injector/mpi/awaited.h"
#include "injector/mpi/shim.h"
#include "injector/runtime/rest.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    pointer_node_t node;
    operation_t *operation;
} slot_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pointer_map_t slots;
static operation_t *_Atomic orphans;
static atomic_size_t tracked;
static atomic_bool has_cancelled_send;

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    status->MPI_ERROR = MPI_SUCCESS;
    PMPI(Status_set_cancelled)(status, 0);
    return PMPI(Status_set_elements)(status, predefined.byte, 0);
}

MPI_Request request_make_complete(void)
{
    MPI_Request request;

    PMPI(Grequest_start)(query_nothing, NULL, NULL, NULL, &request);
    PMPI(Grequest_complete)(request);
    return request;
}

operation_t *operation_create(const mpi_call_t *call)
{
    operation_t *operation = allocate(sizeof(*operation));

    *operation = (operation_t){.transfer = transfer_of(call),
                               .is_persistent = call_manner(call->call) == MANNER_PREPARES};
    return operation;
}

static void destroy(operation_t *operation)
{
    transfer_clear(&operation->transfer);
    free(operation);
}

static void activate(operation_t *operation, const mpi_call_t *call)
{
    firing_t firing;
    const effect_t *hold = call_hits(call, POINT_MPI_REQUEST, 0, ACTION_HOLD, &firing);

    operation->is_active = true;
    operation->hold = hold ? hold->duration : 0;
    operation->due = 0;
}

int operation_track(operation_t *operation, const mpi_call_t *call, int result)
{
    MPI_Request *request = call->args.request;

    if (result == MPI_SUCCESS && !operation->is_persistent) {
        activate(operation, call);
    }
    if (result != MPI_SUCCESS ||
        !(audits || operation->is_persistent || operation->hold || operation->voting ||
          operation->on_completion || operation->transfer.is_pending)) {
        destroy(operation);
        return result;
    }
    /* Open MPI gives one shared request to all operations that complete at once. */
    if (!operation->is_persistent && call_kind(call->call) != KIND_RECEIVE &&
        request_is_complete(*request)) {
        result = PMPI(Wait)(request, MPI_STATUS_IGNORE);
        *request = request_make_complete();
    }
    operation->request = *request;
    pthread_mutex_lock(&lock);
    ((slot_t *)pointer_map_get(&slots, *request, sizeof(slot_t)))->operation = operation;
    tracked++;
    pthread_mutex_unlock(&lock);
    return result;
}

/* MPI may give a handle to another thread as soon as it has freed it, so an operation is claimed
 * before the call that may do so. NULL if none of these requests has one. */
static operation_t **claim(const MPI_Request *requests, int count)
{
    operation_t **claimed = NULL;

    pthread_mutex_lock(&lock);
    for (int i = 0; requests && i < count; i++) {
        const slot_t *slot = pointer_map_find(&slots, requests[i]);

        if (slot && slot->operation && !slot->operation->is_claimed) {
            size_t size = (size_t)count * sizeof(void *);

            claimed = claimed ? claimed : memset(allocate(size), 0, size);
            claimed[i] = slot->operation;
            claimed[i]->is_claimed = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return claimed;
}

static void unclaim(operation_t **claimed, int count)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; claimed && i < count; i++) {
        if (claimed[i]) {
            claimed[i]->is_claimed = false;
        }
    }
    pthread_mutex_unlock(&lock);
    free(claimed);
}

static void forget(const operation_t *operation)
{
    pthread_mutex_lock(&lock);

    slot_t *slot = pointer_map_find(&slots, operation->request);
    slot->operation = slot->operation == operation ? NULL : slot->operation;
    tracked--;
    pthread_mutex_unlock(&lock);
}

static void complete(operation_t *operation)
{
    transfer_end(&operation->transfer);
    if (operation->is_active && operation->on_completion) {
        operation->on_completion(operation->serial);
    }
    operation->is_active = false;
}

int requests_start(const mpi_call_t *call)
{
    operation_t **claimed = tracked ? claim(call->args.requests, call->args.count) : NULL;

    for (int i = 0; claimed && i < call->args.count; i++) {
        if (claimed[i] && claimed[i]->is_persistent && !claimed[i]->is_active) {
            transfer_begin(&claimed[i]->transfer);
            activate(claimed[i], call);
        }
    }
    unclaim(claimed, call->args.count);
    return call->varied(&call->args);
}

/* Must it still count as incomplete? With `waits` it first waits for the vote. */
static bool is_withheld(operation_t *operation, bool waits)
{
    int has_voted = 1;

    if (!operation || !operation->is_active) {
        return false;
    }
    if (operation->voting) {
        if (waits) {
            PMPI(Wait)(&operation->voting, MPI_STATUS_IGNORE);
        } else {
            PMPI(Test)(&operation->voting, &has_voted, MPI_STATUS_IGNORE);
        }
        if (has_voted) {
            operation->voting = NULL;
            vote_check(&operation->vote, operation->transfer.call, operation->transfer.site);
        }
    }
    if (operation->hold && !operation->due && !waits && request_is_complete(operation->request)) {
        operation->due = clock_after(operation->hold);
        rest_announce_delay(operation->hold);
    }
    return !has_voted || (operation->hold && (!operation->due || clock_now() < operation->due));
}

/* Tests those that are not withheld. Returns whether the call is answered; if not, none is
 * withheld. */
static bool test_some(const mpi_call_t *call, operation_t **claimed, int *result)
{
    const call_args_t *args = &call->args;
    MPI_Request *others = allocate((size_t)args->count * sizeof(void *));
    bool has_withheld = true, has_found = false;

    for (bool is_first = true;
         has_withheld && !has_found && (is_first || call_manner(call->call) == MANNER_BLOCKS);
         is_first = false) {
        int flag = 0;

        has_withheld = false;
        for (int i = 0; i < args->count; i++) {
            bool withholds = is_withheld(claimed[i], false);

            others[i] = withholds ? predefined.no_request : args->requests[i];
            has_withheld = has_withheld || withholds;
        }
        if (has_withheld && args->done) {
            *result = PMPI(Testsome)(args->count, others, args->done, args->index, args->status);
            *args->done = *args->done == MPI_UNDEFINED ? 0 : *args->done;
        } else if (has_withheld) {
            *result = PMPI(Testany)(args->count, others, args->index, &flag, args->status);
        }
        has_found =
            has_withheld && (args->done ? *args->done > 0 : flag && *args->index != MPI_UNDEFINED);
        shim_progress();
    }
    for (int i = 0; has_found && i < (args->done ? *args->done : 1); i++) {
        args->requests[args->index[i]] = others[args->index[i]];
    }
    if (args->flag) {
        *args->flag = has_found;
    }
    free(others);
    return has_withheld;
}

static int ask(const mpi_call_t *call, operation_t **claimed)
{
    const call_args_t *args = &call->args;
    bool has_withheld = false;
    int result = MPI_SUCCESS;

    if (args->index) {
        return test_some(call, claimed, &result) ? result : call->varied(args);
    }
    for (int i = 0; i < args->count; i++) {
        /* A look that completes nothing is how programs inspect what they know to have arrived. */
        if (args->handle) {
            claimed[i]->hold = 0;
        }
        has_withheld = is_withheld(claimed[i], !args->flag) || has_withheld;
    }
    if (!has_withheld || !args->flag) {
        return call->varied(args);
    }
    shim_progress();
    *args->flag = 0;
    return MPI_SUCCESS;
}

static bool is_reported(const call_args_t *args, int index)
{
    bool is_listed = !args->index;

    for (int i = 0; args->index && !is_listed && i < (args->done ? *args->done : 1); i++) {
        is_listed = args->index[i] == index;
    }
    return is_listed && (!args->flag || *args->flag);
}

int requests_complete(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    const MPI_Request *requests = args->handle ? &args->handle : args->requests;
    operation_t **claimed =
        tracked && call->call != CALL_MPI_Parrived ? claim(requests, args->count) : NULL;
    int result = claimed ? ask(call, claimed) : call->varied(args);

    for (int i = 0; claimed && i < args->count; i++) {
        if (claimed[i] && requests[i] == predefined.no_request) {
            complete(claimed[i]);
            forget(claimed[i]);
            destroy(claimed[i]);
            claimed[i] = NULL;
        } else if (claimed[i] && (claimed[i]->is_persistent || args->handle) &&
                   is_reported(args, i) &&
                   (result == MPI_SUCCESS || request_is_complete(requests[i]))) {
            complete(claimed[i]);
        }
    }
    if (claimed) {
        unclaim(claimed, args->count);
    }
    return result;
}

static void adopt_orphan(operation_t *operation)
{
    pthread_mutex_lock(&lock);
    operation->next_orphan = orphans;
    orphans = operation;
    pthread_mutex_unlock(&lock);
}

int requests_free(const mpi_call_t *call)
{
    operation_t **claimed = tracked ? claim(call->args.requests, 1) : NULL;
    operation_t *operation = claimed ? claimed[0] : NULL;

    free(claimed);
    if (!operation) {
        return call->varied(&call->args);
    }
    forget(operation);
    operation->transfer.is_unchecked = true;
    if (operation->is_active && operation->transfer.shadow) {
        *call->args.requests = predefined.no_request;
        adopt_orphan(operation);
        return MPI_SUCCESS;
    }
    is_withheld(operation, true);
    destroy(operation);
    return call->varied(&call->args);
}

int requests_cancel(const mpi_call_t *call)
{
    const posted_t *posted =
        call->args.requests ? pointer_map_find(&posted_requests, *call->args.requests) : NULL;

    if (!posted || call_kind(posted->call) != KIND_RECEIVE) {
        has_cancelled_send = true;
    }
    return call->varied(&call->args);
}

void requests_serve_orphans(void)
{
    operation_t *next = NULL;

    if (orphans) {
        pthread_mutex_lock(&lock);
        next = atomic_exchange(&orphans, NULL);
        pthread_mutex_unlock(&lock);
    }
    while (next) {
        operation_t *orphan = next;

        next = orphan->next_orphan;
        if (request_is_complete(orphan->request)) {
            PMPI(Request_free)(&orphan->request);
            destroy(orphan);
        } else {
            adopt_orphan(orphan);
        }
    }
}

bool requests_have_cancelled_send(void)
{
    return has_cancelled_send;
}

void requests_audit(void)
{
    for (const slot_t *slot = NULL; (slot = pointer_map_next(&slots, slot));) {
        if (slot->operation && slot->operation->is_active) {
            const transfer_t *transfer = &slot->operation->transfer;

            violation(transfer->call, transfer->site,
                      "wait for every request before MPI_Finalize, after MPI_Cancel if it cannot "
                      "complete",
                      "a request of %s was never completed", call_name(transfer->call));
        }
    }
}
