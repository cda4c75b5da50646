#include "injector/mpi/objects.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"
#include "protocol/hash.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SAMPLED_MEMBERS = 256, ENTRIES_PER_STEP = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pointer_map_t objects;
static handle_t world_group;
static bool contexts_are_common;
static uint64_t restarts;

void objects_start(handle_t world, bool has_common_contexts)
{
    world_group = world;
    contexts_are_common = has_common_contexts;
}

/* The whole table is mapped at once, and its file grows under it. NULL if there is no room. */
static comm_entry_t *new_entry(void)
{
    static comm_entry_t *table = MAP_FAILED;
    static size_t used, room;

    if (used == room && room < MAX_COMMS) {
        int file = open(rank_comms_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        size_t more = room ? 2 * room : ENTRIES_PER_STEP;

        if (file >= 0 && table == MAP_FAILED) {
            table =
                mmap(NULL, MAX_COMMS * sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        }
        if (file >= 0) {
            room =
                table != MAP_FAILED && posix_fallocate(file, 0, (off_t)(more * sizeof(*table))) == 0
                    ? more
                    : room;
            close(file);
        }
    }
    return used < room ? &table[used++] : NULL;
}

static bool is_alive(const object_t *object)
{
    return object && object->entry && object->entry->handle;
}

object_t *objects_find(handle_t handle)
{
    object_t *object = pointer_map_find(&objects, (void *)handle);

    return is_alive(object) ? object : NULL;
}

static void insert(const comm_entry_t *fresh, bool is_comm)
{
    pthread_mutex_lock(&lock);

    object_t *object = pointer_map_get(&objects, (void *)fresh->handle, sizeof(*object));
    free(object->window.targets);
    free(object->window.origins);
    object->window = (window_t){0};
    object->split = NULL;
    object->unit = 0;
    object->is_comm = is_comm;
    object->entry = object->entry ? object->entry : new_entry();
    if (object->entry) {
        *object->entry = *fresh;
    }
    pthread_mutex_unlock(&lock);
}

/* Takes the group over. */
static uint64_t hash_members(handle_t group, comm_entry_t *comm)
{
    int size, members[SAMPLED_MEMBERS], in_world[SAMPLED_MEMBERS];

    mpi.Group_size(group, &size);
    int count = size < SAMPLED_MEMBERS ? size : SAMPLED_MEMBERS;
    for (int i = 0; i < count; i++) {
        members[i] = (int)((int64_t)i * size / count);
    }
    mpi.Group_translate_ranks(group, count, members, world_group, in_world);
    mpi.Group_free(&group);
    comm->members += (uint32_t)size;

    uint64_t hash = (uint64_t)size;
    for (int i = 0; i < count; i++) {
        hash = hash_mix(hash, (uint64_t)in_world[i]);
        comm->has_strangers |= in_world[i] == MPI_UNDEFINED;
    }
    return hash;
}

/* Members make the communicators that share this key in the same order, so a count of them tells
 * them apart in the same way on each. */
static uint64_t next_id(uint64_t key)
{
    typedef struct {
        pointer_node_t node;
        uint64_t made;
    } tally_t;
    static pointer_map_t tallies;

    pthread_mutex_lock(&lock);

    uint64_t made = ++((tally_t *)pointer_map_get(&tallies, (void *)key, sizeof(tally_t)))->made;
    pthread_mutex_unlock(&lock);
    return hash_mix(key, made);
}

/* No MPI call gives a context id, but it is in the tag of a probe. */
static int32_t find_context(handle_t comm)
{
    uint64_t probe[2] = {0};

    thread_state.wants_probe_tag = probe;
    mpi.Iprobe(abi.any_source, MPI_ANY_TAG, comm, &(int){0}, abi.no_status);
    thread_state.wants_probe_tag = NULL;
    return probe[1] ? abi.context_of(probe[0], probe[1]) : -1;
}

/* The members of several jobs cannot name each other alike, so only sizes and the context are
 * common to them. */
static void identify_across_jobs(handle_t comm, comm_entry_t *fresh, uint8_t side)
{
    int local, remote = 0;

    mpi.Comm_size(comm, &local);
    if (fresh->is_inter) {
        mpi.Comm_remote_size(comm, &remote);
    }
    fresh->side = fresh->is_inter && side;
    fresh->id = hash_mix(
        hash_mix((uint64_t)local + (uint64_t)remote, (uint64_t)(fresh->side ? local : remote)),
        (uint64_t)fresh->context);
}

void objects_add_comm(handle_t comm, uint8_t side)
{
    comm_entry_t fresh = {.handle = comm};
    handle_t group = 0;
    int is_inter;

    if (comm == abi.no_comm) {
        return;
    }
    fresh.context = find_context(comm);
    mpi.Comm_rank(comm, &fresh.rank);
    mpi.Comm_test_inter(comm, &is_inter);
    mpi.Comm_group(comm, &group);

    uint64_t members = hash_members(group, &fresh);
    if (is_inter) {
        mpi.Comm_remote_group(comm, &group);

        uint64_t remote = hash_members(group, &fresh);
        fresh.is_inter = 1;
        fresh.side = members < remote;
        members += remote;
    }
    members += (uint64_t)rank_first;
    /* A context holds even where threads make communicators in different orders. */
    fresh.id = next_id(contexts_are_common ? hash_mix(members, (uint64_t)fresh.context) : members);
    if (fresh.has_strangers) {
        identify_across_jobs(comm, &fresh, side);
    }
    insert(&fresh, true);
}

void objects_add_job(handle_t handle)
{
    insert(&(comm_entry_t){.handle = handle,
                           .id = hash_mix(handle, (uint64_t)rank_first),
                           .context = -1,
                           .rank = rank_self - rank_first},
           false);
}

size_t objects_restart(void)
{
    size_t count = 0;

    restarts++;
    for (object_t *object = NULL; (object = objects_next(object)); count++) {
        object->entry->collectives = 0;
        memset(object->entry->history, 0, sizeof(object->entry->history));
    }
    return count;
}

void objects_add_child(handle_t handle, const comm_entry_t *parent, uint64_t sequence)
{
    insert(&(comm_entry_t){.handle = handle,
                           .id = hash_mix(hash_mix(parent->id, sequence), restarts),
                           .context = -1,
                           .rank = parent->rank,
                           .is_inter = parent->is_inter,
                           .side = parent->side,
                           .has_strangers = parent->has_strangers,
                           .members = parent->members},
           false);
}

/* The other members may still wait for this rank in it, and only its entry shows that the rank is
 * a member. An id across jobs is used again, so a copy of that would pass for the next object. */
static void keep_freed(comm_entry_t entry)
{
    static comm_entry_t *kept[FREED_COMMS_KEPT];
    static size_t count;

    if (entry.has_strangers) {
        return;
    }

    comm_entry_t **oldest = &kept[count++ % FREED_COMMS_KEPT];
    *oldest = *oldest ? *oldest : new_entry();
    if (*oldest) {
        entry.handle = FREED_HANDLE;
        entry.context = -1;
        **oldest = entry;
    }
}

void objects_retire(object_t *object, uint64_t id)
{
    pthread_mutex_lock(&lock);
    if (object->entry->id == id) {
        keep_freed(*object->entry);
        object->entry->handle = 0;
    }
    pthread_mutex_unlock(&lock);
}

object_t *objects_next(const object_t *object)
{
    object_t *next = pointer_map_next(&objects, object);

    while (next && !is_alive(next)) {
        next = pointer_map_next(&objects, next);
    }
    return next;
}

uint64_t objects_enter(comm_entry_t *comm, collective_entry_t call)
{
    if (SHARED_ADD(comm->inside, 1) > 0 && !comm->overlap[0].call) {
        comm->overlap[0] = comm->history[comm->collectives % COLLECTIVE_HISTORY];
        comm->overlap[1] = call;
    }
    comm->history[(comm->collectives + 1) % COLLECTIVE_HISTORY] = call;
    comm->last_collective = call.call;
    return SHARED_ADD(comm->collectives, 1) + 1;
}

void objects_leave(comm_entry_t *comm)
{
    (void)SHARED_ADD(comm->inside, UINT32_MAX);
}

void objects_note_partners(comm_entry_t *window, handle_t group)
{
    int first = 0;

    mpi.Group_size(group, &window->partner_count);
    if (window->partner_count > 0) {
        mpi.Group_translate_ranks(group, 1, &first, world_group, &window->partner);
        window->partner += window->partner >= 0 ? rank_first : 0;
    }
}
