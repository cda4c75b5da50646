/* The table of communicators and windows. No rank lists the members of one:
 * each says which it belongs to and as what rank, and the runner joins that. */
#include "injector/mpi/wrap.h"
#include "protocol/hash.h"

#include <pthread.h>

enum { SAMPLED_MEMBERS = 256, COUNTED_GROUPS = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Group world_group;
static _Atomic size_t used;

static comm_entry_t *find(uint64_t handle)
{
    for (size_t i = 0; i < used; i++) {
        if (record->comms[i].handle == handle) {
            return &record->comms[i];
        }
    }
    return NULL;
}

static void insert(comm_entry_t fresh)
{
    pthread_mutex_lock(&lock);
    comm_entry_t *entry = find(fresh.handle);
    entry = entry ? entry : find(0);
    if (!entry && used < MAX_COMMS) {
        entry = &record->comms[used++];
    }
    if (entry) {
        *entry = fresh;
    }
    pthread_mutex_unlock(&lock);
}

/* Takes the group over. */
static uint64_t hash_members(MPI_Group group)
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

void comms_add(MPI_Comm comm)
{
    enum { FORTRAN_COMM_NULL = 2 };
    comm_entry_t fresh = {.handle = HANDLE(comm)};
    MPI_Group group;
    int is_inter;

    if (REAL(PMPI_Comm_c2f)(comm) == FORTRAN_COMM_NULL) {
        return;
    }
    fresh.context = find_context(comm);
    if (!world_group) {
        REAL(PMPI_Comm_group)(comm, &world_group);
    }
    REAL(PMPI_Comm_rank)(comm, &fresh.rank);
    REAL(PMPI_Comm_test_inter)(comm, &is_inter);
    REAL(PMPI_Comm_group)(comm, &group);
    uint64_t members = hash_members(group);
    if (is_inter) {
        REAL(PMPI_Comm_remote_group)(comm, &group);
        uint64_t remote = hash_members(group);
        fresh.is_inter = 1;
        fresh.side = members < remote;
        members += remote;
    }
    fresh.id = next_id(members);
    insert(fresh);
}

void comms_add_window(MPI_Win window, MPI_Comm comm)
{
    const comm_entry_t *parent = find(HANDLE(comm));
    if (parent) {
        insert((comm_entry_t){.handle = HANDLE(window),
                              .id = hash_mix(parent->id, parent->collectives),
                              .context = -1,
                              .rank = parent->rank});
    }
}

void comms_remove(uint64_t handle)
{
    comm_entry_t *entry = shim_is_active ? find(handle) : NULL;
    if (entry) {
        entry->handle = 0;
    }
}

void comms_count_collective(call_t call, uint64_t handle)
{
    comm_entry_t *comm = shim_is_active ? find(handle) : NULL;
    if (comm) {
        comm->last_collective = (uint16_t)call;
        comm->collectives++;
    }
}

thread_entry_t *comms_enter_collective(call_t call, uint64_t handle)
{
    thread_entry_t *entry = thread_enter(call, handle, NO_PEER, 0);
    if (entry) {
        comms_count_collective(call, handle);
    }
    return entry;
}

#define CREATING(name, parameters, arguments)                                                      \
    WRAP(name, (MPI_Comm comm, UNPACK parameters MPI_Comm * made), (comm, UNPACK arguments made),  \
         comms_enter_collective(CALL_MPI_##name, HANDLE(comm)),                                    \
         comms_leave_creating(entry, result, made))

static thread_entry_t *forget(const MPI_Comm *comm)
{
    if (shim_is_active && comm) {
        comms_remove(HANDLE(*comm));
    }
    return NULL;
}

/* clang-format off */
CREATING(Comm_dup, (), ())
CREATING(Comm_split, (int color, int key,), (color, key,))
CREATING(Comm_split_type, (int type, int key, MPI_Info info,), (type, key, info,))
CREATING(Comm_create, (MPI_Group group,), (group,))
CREATING(Cart_create, (int count, const int sizes[], const int periods[], int reorder,),
         (count, sizes, periods, reorder,))
CREATING(Cart_sub, (const int kept[],), (kept,))
CREATING(Intercomm_create, (int leader, MPI_Comm bridge, int remote_leader, int tag,),
         (leader, bridge, remote_leader, tag,))
CREATING(Intercomm_merge, (int high,), (high,))
WRAP(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made),
     (comm, group, tag, made), thread_enter(CALL_MPI_Comm_create_group, 0, NO_PEER, 0),
     comms_leave_creating(entry, result, made))
WRAP(Comm_free, (MPI_Comm *comm), (comm), forget(comm), thread_leave(entry))
/* clang-format on */
