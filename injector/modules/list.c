/* Every module. Those that change a call's buffer come after the audits that must see the
 * program's own. A pause comes before the audit of conflicts forgets an access, and before a
 * wildcard looks at what has arrived. */
#include "injector/modules/list.h"

#define FOREACH_MODULE(X)                                                                          \
    X(mpi_error)                                                                                   \
    X(small_tag_limit)                                                                             \
    X(audit_threads)                                                                               \
    X(audit_buffers)                                                                               \
    X(audit_partitions)                                                                            \
    X(pauses)                                                                                      \
    X(audit_conflicts)                                                                             \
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
