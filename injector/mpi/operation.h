/* The life cycle of an operation: it runs the hooks of module.h in their order, and owns the list
 * of modules. An operation lives as long as it has a holder: its call, its request or its window.
 */
#ifndef CHAOS_MPI_OPERATION_H
#define CHAOS_MPI_OPERATION_H

#include "injector/mpi/module.h"

/* As the library loads. The modules are in the order in which they get each hook; NULL ends them.
 */
void operations_use(const module_t *const *modules);

/* As MPI starts. */
void operations_start(void);

/* Posts the call's operation and, unless it is persistent, starts it. The caller holds it. NULL if
 * no module follows it. */
operation_t *operation_post(mpi_call_t *call);

void operation_start(operation_t *operation);
bool operation_is_withheld(operation_t *operation, bool waits);
void operation_hand_over(operation_t *operation, int partition);
void operation_cancel(operation_t *operation);
bool operation_abandon(operation_t *operation);

/* Does nothing unless it is active. */
void operation_complete(operation_t *operation);

/* The last holder to let go completes and frees it. Takes NULL. */
void operation_release(operation_t *operation);

/* The hooks that concern no one operation. */
void modules_begin(bool has_world);
void modules_before(mpi_call_t *call);
void modules_after(const mpi_call_t *call);
void modules_synchronise(const mpi_call_t *call, const scope_t *scope);
void modules_finalize(bool has_world);

#endif
