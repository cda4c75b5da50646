/* Every module. Those that change a call come after the audits, which must see the program's own.
 * A pause comes once the audits have the buffers, and before a wildcard looks at what has arrived.
 */
#include "injector/modules/list.h"

#define FOREACH_MODULE(X)                                                                          \
    X(mpi_error)                                                                                   \
    X(small_tag_limit)                                                                             \
    X(audit_threads)                                                                               \
    X(audit_buffers)                                                                               \
    X(audit_partitions)                                                                            \
    X(watch_memory)                                                                                \
    X(trace_windows)                                                                               \
    X(trace_messages)                                                                              \
    X(trace_collectives)                                                                           \
    X(pauses)                                                                                      \
    X(audit_growth)                                                                                \
    X(audit_leftovers)                                                                             \
    X(late_data)                                                                                   \
    X(late_put)                                                                                    \
    X(late_write)                                                                                  \
    X(late_probe)                                                                                  \
    X(late_completion)                                                                             \
    X(unbuffered_send)                                                                             \
    X(steer_wildcard)                                                                              \
    X(sync_collective)

#define X(name) extern INTERNAL const module_t name##_module;
FOREACH_MODULE(X)
#undef X

#define X(name) &name##_module,
const module_t *const module_list[] = {FOREACH_MODULE(X) NULL};
