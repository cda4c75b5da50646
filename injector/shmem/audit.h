/* audit_mpi and watch_memory for OpenSHMEM. All symmetric memory is traced as one window that needs
 * no epochs. Any thread may call it. */
#ifndef CHAOS_SHMEM_AUDIT_H
#define CHAOS_SHMEM_AUDIT_H

#include "injector/shmem/call.h"

/* Makes the call by `make`. */
shmem_result_t audit_shmem(const shmem_call_t *call,
                           shmem_result_t (*make)(const shmem_call_t *call));

#endif
