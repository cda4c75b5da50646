/* The one owner of what we know of each communicator, window, file and persistent collective.
 *
 * An object's id is the same on all its members, and is never used again. Its `entry` is in a file
 * that the watcher reads. No rank lists the members of one: each says which it belongs to and as
 * what rank, and the runner joins that. Any thread may call these. MPI uses its handles again, and
 * an object's memory goes with its handle, so a pointer to one stays valid for good. */
#ifndef CHAOS_MPI_OBJECTS_H
#define CHAOS_MPI_OBJECTS_H

#include "injector/abi/abi.h"
#include "injector/runtime/pointer_map.h"
#include "protocol/record.h"

struct operation;
struct held;

/* Oldest first. All zeros is an empty queue. */
#define QUEUE_OF(type)                                                                             \
    struct {                                                                                       \
        type *first, *last;                                                                        \
    }

/* Only under the lock of epochs.h. */
typedef struct {
    QUEUE_OF(struct operation) pending; /* whose buffers are still MPI's */
    QUEUE_OF(struct held) held_updates, held_gets;
    struct held *issued; /* MPI may still read their copies */
    size_t held_count, held_accumulates;
    uint64_t accesses, fences;
    int open_epochs; /* of locks and of MPI_Win_start */
    bool has_unsynchronised;
    /* For the trace: the ranks of the latest MPI_Win_start and MPI_Win_post. */
    struct partners *targets, *origins;
    bool has_fetch; /* that a local flush would complete */
} window_t;

typedef struct {
    pointer_node_t node;
    comm_entry_t *entry;
    bool is_comm; /* and usable */
    window_t window;
    uint64_t unit; /* of a file: the size of its view's elementary type, or 0 for a byte */
    struct operation *split; /* of a file: between a collective's _begin and its _end */
} object_t;

/* As MPI starts; takes the group over. With sessions, a context differs from rank to rank. */
void objects_start(handle_t world_group, bool has_common_contexts);

/* NULL for a handle that names none now. */
object_t *objects_find(handle_t handle);

/* Between two jobs, `side` is 0 for the one that spawned or accepted, and 1 for the other. */
void objects_add_comm(handle_t comm, uint8_t side);

/* For all ranks of this job, in a model that has no communicators. It needs no ABI. */
void objects_add_job(handle_t handle);

/* For one with the members of `parent`, made by its collective call number `sequence`. */
void objects_add_child(handle_t handle, const comm_entry_t *parent, uint64_t sequence);

/* After the call that freed it. Another thread may have got its handle by then, so it takes its id.
 */
void objects_retire(object_t *object, uint64_t id);

/* Neither may run beside other threads. The first counts collectives from 0 again, and returns how
 * many objects there are. For the second, NULL starts and ends the walk. */
size_t objects_restart(void);
object_t *objects_next(const object_t *object);

/* Notes a collective call, and returns its sequence number. Each needs its objects_leave(). */
uint64_t objects_enter(comm_entry_t *comm, collective_entry_t call);
void objects_leave(comm_entry_t *comm);

/* Notes whom an epoch of MPI_Win_start or MPI_Win_post is with. */
void objects_note_partners(comm_entry_t *window, handle_t group);

#endif
