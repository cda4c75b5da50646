/* Audit: two threads must not be in collectives on one communicator at once. */
#include "injector/mpi/module.h"

static void before(mpi_call_t *call)
{
    const object_t *object =
        modules_audit && call_is_collective(call->call) ? objects_find(call_object(call)) : NULL;

    if (object && object->entry->inside > 1) {
        module_violation(call->call, call->site,
                         "order the threads' collectives, or give each thread a communicator that "
                         "was duplicated before",
                         "%s began while another thread was in a collective on its communicator",
                         call_name(call->call));
    }
}

const module_t audit_threads_module = {.fault = "audit_mpi", .before = before};
