/* The failure mpi_error: a call does nothing, and reports an error through its handler. Any thread
 * may be in this hook. */
#include "injector/mpi/module.h"

static _Thread_local int error_class;

static int fail(const mpi_call_t *call)
{
    (void)call;
    return abi_raise(error_class);
}

static void before(mpi_call_t *call)
{
    hit_t hit = {.point = POINT_MPI_CALL, .peer = NO_PEER, .name = call_name(call->call)};
    firing_t firing;

    /* How often a program polls depends on timing, so a count of those could not be replayed. */
    if (point_is_armed(POINT_MPI_CALL) && call_manner(call->call) != MANNER_POLLS &&
        call_kind(call->call) != KIND_LOCAL && point_hit(&hit, &firing)) {
        error_class = (int)firing_for(&firing, ACTION_FAIL)->amount;
        call->make = fail;
        call->is_failing = true;
    }
}

const module_t mpi_error_module = {.fault = "mpi_error", .before = before};
