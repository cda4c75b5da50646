/* The freedom late_completion: a test, MPI_Waitany or MPI_Waitsome reports a request some time
 * after MPI has completed it. Any thread may be in these hooks. */
#include "injector/mpi/module.h"
#include "injector/runtime/rest.h"

typedef struct {
    uint64_t hold, due; /* how long, and until when once MPI is done */
    bool is_on_file;
} delay_t;

/* A look that completes nothing is how programs inspect what they know to have arrived. */
static _Thread_local bool is_only_looking;

static void draw(const operation_t *operation, delay_t *delay)
{
    firing_t firing;
    const effect_t *effect =
        module_hits(operation->call, operation->site, POINT_MPI_REQUEST, 0, ACTION_HOLD, &firing);

    delay->hold = effect ? effect->duration : 0;
    delay->due = 0;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    delay_t *delay = state;

    if (!call->args.request || call->half) {
        return PASSED;
    }
    delay->is_on_file = call->args.file;
    if (!operation->is_persistent) {
        draw(operation, delay);
    }
    return delay->hold || (operation->is_persistent && point_is_armed(POINT_MPI_REQUEST)) ? ACTED
                                                                                          : PASSED;
}

static void start(operation_t *operation, void *state)
{
    if (operation->is_persistent) {
        draw(operation, state);
    }
}

/* A library may advance a file's request only when that is asked about. */
static bool is_done(const operation_t *operation, const delay_t *delay)
{
    int flag = 0;

    return delay->is_on_file
               ? mpi.Request_get_status(operation->request, &flag, abi.no_status) != MPI_SUCCESS ||
                     flag
               : abi.is_complete(operation->request);
}

static bool withholds(operation_t *operation, void *state, bool waits)
{
    delay_t *delay = state;

    delay->hold = is_only_looking ? 0 : delay->hold;
    if (delay->hold && !delay->due && !waits && is_done(operation, delay)) {
        delay->due = clock_after(delay->hold);
        rest_announce_delay(delay->hold);
    }
    return delay->hold && (!delay->due || clock_now() < delay->due);
}

static void before(mpi_call_t *call)
{
    is_only_looking = call->args.handle != 0;
}

const module_t late_completion_module = {.fault = "late_completion",
                                         .state_size = sizeof(delay_t),
                                         .post = post,
                                         .start = start,
                                         .withholds = withholds,
                                         .before = before};
