#include "injector/mpi/comms.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"
#include "protocol/hash.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SAMPLED_MEMBERS = 256, COUNTED_GROUPS = 1024, ENTRIES_PER_STEP = 16 };

/* MPI uses its handles again, so a handle keeps its entry's place for good. */
typedef struct {
    pointer_node_t node;
    comm_entry_t *entry;
} place_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pointer_map_t places;
static MPI_Group world_group;
static bool contexts_are_common;

void comms_start(MPI_Group world, bool has_common_contexts)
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

comm_entry_t *comms_find(uint64_t handle)
{
    const place_t *place = pointer_map_find(&places, (void *)(uintptr_t)handle);

    return place && place->entry && place->entry->handle ? place->entry : NULL;
}

static void insert(const comm_entry_t *fresh)
{
    pthread_mutex_lock(&lock);

    place_t *place = pointer_map_get(&places, (void *)(uintptr_t)fresh->handle, sizeof(*place));
    place->entry = place->entry ? place->entry : new_entry();
    if (place->entry) {
        *place->entry = *fresh;
    }
    pthread_mutex_unlock(&lock);
}

/* Takes the group over. */
static uint64_t hash_members(MPI_Group group, comm_entry_t *comm)
{
    int size, members[SAMPLED_MEMBERS], in_world[SAMPLED_MEMBERS];

    REAL(PMPI_Group_size)(group, &size);
    int count = size < SAMPLED_MEMBERS ? size : SAMPLED_MEMBERS;
    for (int i = 0; i < count; i++) {
        members[i] = (int)((int64_t)i * size / count);
    }
    REAL(PMPI_Group_translate_ranks)(group, count, members, world_group, in_world);
    REAL(PMPI_Group_free)(&group);

    uint64_t hash = (uint64_t)size;
    for (int i = 0; i < count; i++) {
        hash = hash_mix(hash, (uint64_t)in_world[i]);
        comm->has_strangers |= in_world[i] == MPI_UNDEFINED;
    }
    return hash;
}

/* The members of a group make its communicators in the same order, so a count
 * of them tells duplicates apart in the same way on each. */
static uint64_t next_id(uint64_t members)
{
    static struct {
        uint64_t members, made;
    } groups[COUNTED_GROUPS];
    uint64_t made = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNTED_GROUPS; i++) {
        size_t slot = (members + i) % COUNTED_GROUPS;
        if (groups[slot].made == 0 || groups[slot].members == members) {
            groups[slot].members = members;
            made = ++groups[slot].made;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return hash_mix(members, made);
}

/* No MPI call gives a context id, but pml/ucx puts it in the tag of a probe. */
static int32_t find_context(MPI_Comm comm)
{
    uint64_t tag = UINT64_MAX;
    int found;

    thread_state.wants_probe_tag = &tag;
    REAL(PMPI_Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
    thread_state.wants_probe_tag = NULL;
    return tag == UINT64_MAX ? -1 : (int32_t)(tag & ((1U << CONTEXT_BITS) - 1));
}

/* The members of several jobs cannot name each other alike, so only sizes and the context are
 * common to them. */
static void identify_across_jobs(MPI_Comm comm, comm_entry_t *fresh, uint8_t side)
{
    int local, remote = 0;

    REAL(PMPI_Comm_size)(comm, &local);
    if (fresh->is_inter) {
        REAL(PMPI_Comm_remote_size)(comm, &remote);
    }
    fresh->side = fresh->is_inter && side;
    fresh->id = hash_mix(
        hash_mix((uint64_t)local + (uint64_t)remote, (uint64_t)(fresh->side ? local : remote)),
        (uint64_t)fresh->context);
}

void comms_add(MPI_Comm comm, uint8_t side)
{
    enum { FORTRAN_COMM_NULL = 2 };
    comm_entry_t fresh = {.handle = HANDLE(comm)};
    MPI_Group group;
    int is_inter;

    if (REAL(PMPI_Comm_c2f)(comm) == FORTRAN_COMM_NULL) {
        return;
    }
    fresh.context = find_context(comm);
    REAL(PMPI_Comm_rank)(comm, &fresh.rank);
    REAL(PMPI_Comm_test_inter)(comm, &is_inter);
    REAL(PMPI_Comm_group)(comm, &group);

    uint64_t members = hash_members(group, &fresh);
    if (is_inter) {
        REAL(PMPI_Comm_remote_group)(comm, &group);

        uint64_t remote = hash_members(group, &fresh);
        fresh.is_inter = 1;
        fresh.side = members < remote;
        members += remote;
    }
    members += (uint64_t)rank_first;
    /* A context holds even where threads make communicators in different orders. */
    fresh.id = contexts_are_common && fresh.context >= 0
                   ? hash_mix(members, (uint64_t)fresh.context)
                   : next_id(members);
    if (fresh.has_strangers) {
        identify_across_jobs(comm, &fresh, side);
    }
    insert(&fresh);
}

void comms_add_job(uint64_t handle)
{
    insert(&(comm_entry_t){.handle = handle,
                           .id = hash_mix(handle, (uint64_t)rank_first),
                           .context = -1,
                           .rank = rank_self - rank_first});
}

size_t comms_restart(void)
{
    size_t count = 0;

    for (comm_entry_t *comm = NULL; (comm = (comm_entry_t *)comms_next(comm)); count++) {
        comm->collectives = 0;
        memset(comm->history, 0, sizeof(comm->history));
    }
    return count;
}

void comms_add_child(uint64_t handle, const comm_entry_t *parent, uint64_t sequence)
{
    insert(&(comm_entry_t){.handle = handle,
                           .id = hash_mix(parent->id, sequence),
                           .context = -1,
                           .rank = parent->rank,
                           .is_inter = parent->is_inter,
                           .side = parent->side,
                           .has_strangers = parent->has_strangers});
}

void comms_remove(uint64_t handle)
{
    comm_entry_t *entry = comms_find(handle);

    if (entry) {
        entry->handle = 0;
    }
}

const comm_entry_t *comms_next(const comm_entry_t *entry)
{
    const place_t *place =
        entry ? pointer_map_find(&places, (void *)(uintptr_t)entry->handle) : NULL;

    do {
        place = pointer_map_next(&places, place);
    } while (place && !(place->entry && place->entry->handle));
    return place ? place->entry : NULL;
}

uint64_t comms_enter(comm_entry_t *comm, collective_entry_t call)
{
    if (SHARED_ADD(comm->inside, 1) > 0 && !comm->overlap[0].call) {
        comm->overlap[0] = comm->history[comm->collectives % COLLECTIVE_HISTORY];
        comm->overlap[1] = call;
    }
    comm->history[(comm->collectives + 1) % COLLECTIVE_HISTORY] = call;
    comm->last_collective = call.call;
    return SHARED_ADD(comm->collectives, 1) + 1;
}

void comms_leave(comm_entry_t *comm)
{
    (void)SHARED_ADD(comm->inside, UINT32_MAX);
}

void comms_note_partners(comm_entry_t *window, MPI_Group group)
{
    int first = 0;

    REAL(PMPI_Group_size)(group, &window->partner_count);
    if (window->partner_count > 0) {
        REAL(PMPI_Group_translate_ranks)(group, 1, &first, world_group, &window->partner);
        window->partner += window->partner >= 0 ? rank_first : 0;
    }
}
