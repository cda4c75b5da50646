#include "injector/mpi/completion.h"

#include "injector/mpi/epochs.h"
#include "injector/mpi/orphans.h"
#include "injector/mpi/requests.h"

#include <stdlib.h>

enum { CLAIMED_ON_STACK = 16 };

static atomic_size_t tracked;

int completion_track(operation_t *operation, const mpi_call_t *call)
{
    handle_t request = abi_load(call->args.request, 0);
    int result = MPI_SUCCESS;

    /* A library may give one shared request to all operations that complete at once. A receive's
     * has a status of its own, and its error belongs to the program's wait. */
    if (!operation->is_persistent && abi.is_complete(request) &&
        (call_form(call->call) == FORM_MATCHED
             ? requests_get(request)->operation != NULL
             : call_kind(call->call) != KIND_RECEIVE || call->args.peer == abi.no_process)) {
        status_t status = {0};

        result = mpi.Wait(&request, &status);
        request = requests_make_complete(&status);
        abi_store(call->args.request, 0, request);
    }
    orphans_note_start(operation);
    operation->request = request;
    operation->holders++;
    tracked++;
    requests_get(request)->partitioned = operation->partitions ? operation : NULL;
    requests_get(request)->operation = operation;
    return result;
}

/* MPI may give a handle to another thread as soon as it has freed it. So each operation is taken
 * out of its request before the call that may do so, and put back if the request lives on. */
typedef struct {
    operation_t **operations, *few[CLAIMED_ON_STACK]; /* the first is NULL if there is none */
    int count;
} claim_t;

static void claim(claim_t *claimed, const void *requests, int count)
{
    claimed->operations = NULL;
    claimed->count = count;
    for (int i = 0; tracked && requests && i < count; i++) {
        request_t *request = requests_lookup(abi_load(requests, (size_t)i));
        operation_t *operation = request ? RELAXED(request->operation) : NULL;

        if (operation && !claimed->operations) {
            size_t size = (size_t)count * sizeof(void *);

            claimed->operations =
                memset(count <= CLAIMED_ON_STACK ? claimed->few : allocate(size), 0, size);
        }
        if (operation) {
            atomic_store_explicit(&request->operation, NULL, memory_order_relaxed);
            claimed->operations[i] = operation;
        }
    }
}

static void unclaim(claim_t *claimed)
{
    for (int i = 0; claimed->operations && i < claimed->count; i++) {
        if (claimed->operations[i]) {
            atomic_store_explicit(&requests_get(claimed->operations[i]->request)->operation,
                                  claimed->operations[i], memory_order_release);
        }
    }
    if (claimed->operations != claimed->few) {
        free(claimed->operations);
    }
}

/* An error handler may throw. */
#define CLAIMED __attribute__((cleanup(unclaim)))

static void complete(operation_t *operation)
{
    (call_kind(operation->call) == KIND_RMA ? epochs_complete : operation_complete)(operation);
}

static void forget(operation_t *operation)
{
    if (operation->partitions) {
        requests_get(operation->request)->partitioned = NULL;
    }
    tracked--;

    operation_release(operation);
}

int completion_start(const mpi_call_t *call)
{
    CLAIMED claim_t claimed;

    claim(&claimed, call->args.requests, call->args.count);
    for (int i = 0; claimed.operations && i < claimed.count; i++) {
        if (claimed.operations[i] && claimed.operations[i]->is_persistent) {
            operation_start(claimed.operations[i]);
            orphans_note_start(claimed.operations[i]);
        }
    }

    /* MPI may put a new request in the place of a buffered send's that is still under way. */
    int result = call->make(call);
    for (int i = 0; claimed.operations && i < claimed.count; i++) {
        if (claimed.operations[i]) {
            claimed.operations[i]->request = abi_load(call->args.requests, (size_t)i);
        }
    }
    return result;
}

/* Tests those that are not withheld. Returns whether the call is answered; if not, none is
 * withheld. */
static bool test_some(const mpi_call_t *call, operation_t **operations, int *result)
{
    const call_args_t *args = &call->args;
    void *others = allocate((size_t)args->count * sizeof(handle_t));
    bool has_withheld = true, has_found = false;

    for (bool is_first = true;
         has_withheld && !has_found && (is_first || call_manner(call->call) == MANNER_BLOCKS);
         is_first = false) {
        int flag = 0;

        has_withheld = false;
        for (size_t i = 0; i < (size_t)args->count; i++) {
            bool withholds = operation_is_withheld(operations[i], false);

            abi_store(others, i, withholds ? abi.no_request : abi_load(args->requests, i));
            has_withheld = has_withheld || withholds;
        }
        if (has_withheld && args->done) {
            *result = mpi.Testsome(args->count, others, args->done, args->index, args->status);
            *args->done = *args->done == MPI_UNDEFINED ? 0 : *args->done;
        } else if (has_withheld) {
            *result = mpi.Testany(args->count, others, args->index, &flag, args->status);
        }
        has_found =
            has_withheld && (args->done ? *args->done > 0 : flag && *args->index != MPI_UNDEFINED);
        if (has_withheld) {
            abi.progress();
        }
    }
    for (int i = 0; has_found && i < (args->done ? *args->done : 1); i++) {
        abi_store(args->requests, (size_t)args->index[i], abi_load(others, (size_t)args->index[i]));
    }
    if (args->flag) {
        *args->flag = has_found;
    }
    free(others);
    return has_withheld;
}

static void adopt_orphan(operation_t *operation)
{
    orphans_adopt(operation, requests_get(operation->request)->tag);
}

/* The program gets a complete request in place of each that it need not wait for. */
static void replace_excused(const call_args_t *args, operation_t **operations)
{
    for (int i = 0; args->requests && i < args->count; i++) {
        if (operations[i] && operations[i]->is_excused &&
            !abi.is_complete(operations[i]->request)) {
            operation_complete(operations[i]);
            adopt_orphan(operations[i]);
            operations[i] = NULL;
            abi_store(args->requests, (size_t)i, requests_make_complete(NULL));
        }
    }
}

static int ask(const mpi_call_t *call, operation_t **operations)
{
    const call_args_t *args = &call->args;
    bool has_withheld = false;
    int result = MPI_SUCCESS;

    /* Withholding some of several would take tests, which free a request. */
    if (call_form(call->call) == FORM_LOOK && args->requests) {
        return call->make(call);
    }
    replace_excused(args, operations);
    if (args->index) {
        return test_some(call, operations, &result) ? result : call->make(call);
    }
    for (int i = 0; i < args->count; i++) {
        has_withheld = operation_is_withheld(operations[i], !args->flag) || has_withheld;
    }
    if (!has_withheld || !args->flag) {
        return call->make(call);
    }
    abi.progress();
    *args->flag = 0;
    return MPI_SUCCESS;
}

/* A request that was freed is complete in any case. The others outlive their completion: persistent
 * ones, and one that is only looked at. */
static void complete_reported(const mpi_call_t *call, operation_t **operations, int result)
{
    const call_args_t *args = &call->args;
    bool is_look = call_form(call->call) == FORM_LOOK;
    int reported = args->flag && !*args->flag ? 0
                   : args->done               ? *args->done
                   : args->index              ? *args->index != MPI_UNDEFINED
                                              : args->count;

    for (int i = 0; i < reported && i < args->count; i++) {
        int index = args->index ? args->index[i] : i;
        operation_t *operation = index >= 0 && index < args->count ? operations[index] : NULL;

        bool is_freed = operation && args->requests &&
                        abi_load(args->requests, (size_t)index) == abi.no_request;

        if (operation &&
            (is_freed || ((operation->is_persistent || is_look) &&
                          (result == MPI_SUCCESS || abi.is_complete(operation->request))))) {
            operation->status =
                operation->wants_status
                    ? (const status_t *)((const char *)args->status + (size_t)i * abi.status_size)
                    : NULL;
            complete(operation);
            operation->status = NULL;
        }
    }
}

typedef struct {
    claim_t claimed;
    const void *requests;
    status_t *statuses; /* our own, where the program ignores them */
} asking_t;

/* Also when an error handler throws, since MPI has freed the failed request by then. */
static void settle(asking_t *asking)
{
    operation_t **operations = asking->claimed.operations;

    for (int i = 0; operations && i < asking->claimed.count; i++) {
        if (operations[i] && abi_load(asking->requests, (size_t)i) == abi.no_request) {
            complete(operations[i]);
            forget(operations[i]);
            operations[i] = NULL;
        }
    }
    unclaim(&asking->claimed);
    free(asking->statuses);
}

int completion_ask(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    __attribute__((cleanup(settle))) asking_t asking;

    asking.statuses = NULL;
    asking.requests = args->handle ? &args->handle : args->requests;
    claim(&asking.claimed, asking.requests, args->count);
    if (!asking.claimed.operations) {
        return call->make(call);
    }

    mpi_call_t own = *call;
    for (int i = 0; own.args.status == abi.no_status && i < args->count; i++) {
        if (asking.claimed.operations[i] && asking.claimed.operations[i]->wants_status) {
            own.args.status = asking.statuses = allocate((size_t)args->count * sizeof(status_t));
        }
    }

    int result = ask(&own, asking.claimed.operations);
    complete_reported(&own, asking.claimed.operations, result);
    return result;
}

int completion_hand_over(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    const request_t *request = requests_lookup(args->handle);
    operation_t *operation = request ? request->partitioned : NULL;
    int count = call->call == CALL_MPI_Pready_range ? args->last - args->first + 1 : args->count;

    for (int i = 0; operation && !args->flag && i < count; i++) {
        operation_hand_over(operation, args->index ? args->index[i] : args->first + i);
    }

    int result = call->make(call);
    if (operation && args->flag && result == MPI_SUCCESS && *args->flag) {
        operation_hand_over(operation, args->first);
    }
    return result;
}

int completion_cancel(const mpi_call_t *call)
{
    CLAIMED claim_t claimed;

    claim(&claimed, call->args.requests, 1);
    if (claimed.operations) {
        operation_cancel(*claimed.operations);
    }
    return call->make(call);
}

int completion_free(const mpi_call_t *call)
{
    claim_t claimed;

    claim(&claimed, call->args.requests, 1);

    operation_t *operation = claimed.operations ? *claimed.operations : NULL;
    if (operation && operation_abandon(operation) && call_kind(operation->call) != KIND_RMA &&
        !abi.is_complete(operation->request)) {
        abi_store(call->args.requests, 0, abi.no_request);
        adopt_orphan(operation);
        return MPI_SUCCESS;
    }
    if (operation) {
        operation_is_withheld(operation, true);
        forget(operation);
    }
    return call->make(call);
}

static void end_orphan(operation_t *orphan)
{
    handle_t request = orphan->request;

    forget(orphan);
    mpi.Request_free(&request);
}

void completion_serve_orphans(void)
{
    orphans_serve(end_orphan);
}
