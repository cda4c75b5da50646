/* Audit: at the end of MPI every request must have been completed, every one-sided operation
 * synchronised, and every message received. Any thread may be in these hooks; the list of active
 * operations has a lock. */
#include "injector/mpi/channel.h"
#include "injector/mpi/held.h"
#include "injector/mpi/requests.h"

#include <pthread.h>

typedef struct active {
    const operation_t *operation; /* NULL while it is not listed */
    struct active *older, *newer;
} active_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static active_t *newest;
static atomic_bool has_cancelled_send;

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    (void)operation, (void)state;
    return modules_audit && !call->half && (call->args.request || call_kind(call->call) == KIND_RMA)
               ? ACTED
               : PASSED;
}

static void start(operation_t *operation, void *state)
{
    active_t *active = state;

    if (call_kind(operation->call) == KIND_RMA) {
        return; /* its window lists it */
    }
    pthread_mutex_lock(&lock);
    *active = (active_t){operation, newest, NULL};
    if (newest) {
        newest->newer = active;
    }
    newest = active;
    pthread_mutex_unlock(&lock);
}

static void complete(operation_t *operation, void *state)
{
    active_t *active = state;

    (void)operation;
    if (active->operation) {
        pthread_mutex_lock(&lock);
        *(active->newer ? &active->newer->older : &newest) = active->older;
        if (active->older) {
            active->older->newer = active->newer;
        }
        active->operation = NULL;
        pthread_mutex_unlock(&lock);
    }
}

static bool abandon(operation_t *operation, void *state)
{
    complete(operation, state);
    return false;
}

static void before(mpi_call_t *call)
{
    if (call_form(call->call) == FORM_CANCEL && call->args.requests) {
        const request_t *request = requests_lookup(abi_load(call->args.requests, 0));

        has_cancelled_send =
            has_cancelled_send || !request || call_kind(request->call) != KIND_RECEIVE;
    }
}

static void refuse_unsynchronised(const object_t *window)
{
    for (const operation_t *pending = window->window.pending.first; pending;
         pending = pending->next) {
        module_violation(pending->call, pending->site,
                         "close the epoch with a fence, an unlock or MPI_Win_complete",
                         "%s was never synchronised", call_name(pending->call));
    }
}

static void synchronise(const mpi_call_t *call, const scope_t *scope)
{
    if (modules_audit && call->args.freed) {
        refuse_unsynchronised(scope->window);
    }
}

static void refuse_unreceived(void)
{
    vote_t vote = vote_cast(
        (int64_t[VOTE_FIELDS]){CALL_MPI_Finalize, -1, -1, -1, has_cancelled_send}, rank_self);

    vote_hold(&vote, abi.world, NULL);
    vote_check(&vote, CALL_MPI_Finalize, 0);
    /* A send that is cancelled needs no receive. */
    for (const object_t *comm = NULL;
         !vote_largest(&vote, VOTE_CANCELS) && (comm = objects_next(comm));) {
        status_t status;
        int found = 0, bytes;

        if (comm->is_comm) {
            mpi.Iprobe(abi.any_source, MPI_ANY_TAG, comm->entry->handle, &found, &status);
        }
        if (found) {
            mpi.Get_count(&status, abi.byte, &bytes);
            module_breach(
                BREACH_UNRECEIVED, CALL_MPI_Finalize, 0,
                "receive every message before MPI_Finalize; do the tag and the communicator agree?",
                "a message was never received: %d bytes from rank %d, with tag %d", bytes,
                status_source(&status), status_tag(&status));
        }
    }
}

static void finalize(bool has_world)
{
    if (!modules_audit) {
        return;
    }
    /* One whose site is spared must not hide the others. */
    for (const active_t *active = newest; active; active = active->older) {
        module_violation(
            active->operation->call, active->operation->site,
            "wait for every request before MPI_Finalize, after MPI_Cancel if it cannot "
            "complete",
            "a request of %s was never completed", call_name(active->operation->call));
    }
    for (const object_t *object = NULL; (object = objects_next(object));) {
        refuse_unsynchronised(object);
    }
    if (has_world) {
        refuse_unreceived();
    }
}

const module_t audit_leftovers_module = {.fault = "audit_mpi",
                                         .state_size = sizeof(active_t),
                                         .post = post,
                                         .start = start,
                                         .abandon = abandon,
                                         .complete = complete,
                                         .before = before,
                                         .synchronise = synchronise,
                                         .finalize = finalize};
