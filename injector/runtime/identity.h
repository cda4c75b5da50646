/* This process's place in its job, as the launcher gives it. */
#ifndef CHAOS_RUNTIME_IDENTITY_H
#define CHAOS_RUNTIME_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

/* A launcher's daemon may itself be a task of an outer launcher, as under srun. This drops the
 * variables that would make it, and the ranks that it starts, look like that task. */
void identity_forget_outer_job(void);
/* -1 if it is no rank. */
int identity_rank(void);
int identity_world_size(void);
/* The ranks on this host; 0 if the launcher does not say. */
int identity_local_size(void);

/* By MPI_Comm_spawn. */
bool identity_is_spawned(void);
/* Did --server start it, or its launcher? */
bool identity_is_server(void);
/* A number that the ranks of its job share. */
uint64_t identity_job(void);

#endif
