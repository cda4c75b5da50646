/* The table of communicators, windows, files and persistent collectives, in a file that the
 * watcher reads. No rank lists the members of one: each says which it belongs to and as what rank,
 * and the runner joins that. Any thread may call these, while the shim is active. */
#ifndef CHAOS_MPI_COMMS_H
#define CHAOS_MPI_COMMS_H

#include "injector/mpi/args.h"

#include <stddef.h>

/* As MPI starts; takes the group over. With sessions, a context differs from rank to rank. */
void comms_start(MPI_Group world, bool has_common_contexts);

/* NULL for a handle that is not in the table. An entry lasts until it is removed. */
comm_entry_t *comms_find(uint64_t handle);
/* Between two jobs, `side` is 0 for the one that spawned or accepted, and 1 for the other. */
void comms_add(MPI_Comm comm, uint8_t side);
/* For all ranks of this job, in a model that has no communicators. It needs no shim. */
void comms_add_job(uint64_t handle);
/* Counts collectives from 0 again, and returns how many entries there are. Not beside other
 * threads. */
size_t comms_restart(void);
/* For an object with the members of `parent`, made by its collective call number `sequence`. */
void comms_add_child(uint64_t handle, const comm_entry_t *parent, uint64_t sequence);
void comms_remove(uint64_t handle);

/* The entry in use after this one; NULL starts and ends the walk. Not beside other threads. */
const comm_entry_t *comms_next(const comm_entry_t *entry);

/* Notes a collective call, and returns its sequence number. Each needs its comms_leave(). */
uint64_t comms_enter(comm_entry_t *comm, collective_entry_t call);
void comms_leave(comm_entry_t *comm);
/* Notes whom an epoch of MPI_Win_start or MPI_Win_post is with. */
void comms_note_partners(comm_entry_t *window, MPI_Group group);

#endif
