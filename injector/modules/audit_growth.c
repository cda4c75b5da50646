/* Audit: what a program makes as it repeats, it must also free, or a long run exhausts it. At the
 * end of MPI, the objects that are still alive are counted for each site that made them. Time is
 * counted in the rank's calls that communicate, or that free a communicator, window or file. Any
 * thread may be in these hooks; the lists have a lock. */
#include "injector/mpi/module.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/trial.h"
#include "injector/runtime/visit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* A count grows if the site has left objects at so many different times, over half the run or more,
 * and still does in its last quarter. Set-up may make a few for each rank, so more ranks raise the
 * bar. */
enum { TIMES_TO_GROW = 10, TIMES_PER_RANK = 2 };

typedef enum {
    COMMUNICATOR,
    WINDOW,
    OPEN_FILE,
    DATATYPE,
    GROUP,
    OPERATION,
    REQUEST,
    SORT_COUNT
} sort_t;

#define CONTEXT_LIMIT "MPICH has about 2,000 communicators, and Open MPI's ob1 65,535"
#define MEMORY_LIMIT  "only the rank's memory limits them"

static const struct {
    const char *plural, *freed_by, *limit;
} sorts[SORT_COUNT] = {{"communicators", "MPI_Comm_free", CONTEXT_LIMIT},
                       {"windows", "MPI_Win_free", "each holds a communicator; " CONTEXT_LIMIT},
                       {"files", "MPI_File_close", "a process usually may have 1,024 open"},
                       {"datatypes", "MPI_Type_free", MEMORY_LIMIT},
                       {"groups", "MPI_Group_free", MEMORY_LIMIT},
                       {"operations", "MPI_Op_free", MEMORY_LIMIT},
                       {"requests", "a wait or MPI_Request_free", MEMORY_LIMIT}};

typedef struct alive {
    struct alive *older, *newer; /* of its maker */
    struct alive *namesake;      /* MPI may give one group out several times */
    struct maker *maker;
    uint64_t made_at;
} alive_t;

typedef struct maker {
    pointer_node_t node;
    uint64_t site;
    call_t call;
    sort_t sort;
    alive_t *newest;
} maker_t;

typedef struct {
    pointer_node_t node;
    alive_t *latest;
} handle_entry_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pointer_map_t makers, handles;
static _Atomic uint64_t now;

/* Under Python, many lines share one address. */
static void enlist(alive_t *alive, const mpi_call_t *call, sort_t sort)
{
    maker_t *maker = pointer_map_get(
        &makers, site_visited() ? (void *)site_visited() : (void *)call->site, sizeof(*maker));

    maker->site = call->site;
    maker->call = call->call;
    maker->sort = sort;
    *alive = (alive_t){.older = maker->newest, .maker = maker, .made_at = RELAXED(now)};
    if (maker->newest) {
        maker->newest->newer = alive;
    }
    maker->newest = alive;
}

static void unlist(const alive_t *alive)
{
    *(alive->newer ? &alive->newer->older : &alive->maker->newest) = alive->older;
    if (alive->older) {
        alive->older->newer = alive->newer;
    }
}

static sort_t sort_of(const mpi_call_t *call)
{
    call_form_t form = call_form(call->call);

    return form == FORM_TYPE     ? DATATYPE
           : form == FORM_GROUP  ? GROUP
           : form == FORM_OP     ? OPERATION
           : call->args.new_win  ? WINDOW
           : call->args.new_file ? OPEN_FILE
                                 : COMMUNICATOR;
}

static bool is_empty_group(handle_t group)
{
    int size = 0;

    mpi.Group_size(group, &size);
    return size == 0;
}

static void after(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    const void *place = args->made ? args->made : args->new_win ? args->new_win : args->new_comm;
    handle_t handle = !modules_audit   ? 0
                      : args->new_file ? *args->new_file
                      : place          ? abi_load(place, 0)
                                       : 0;

    if (!handle || handle == abi.no_comm || (sort_of(call) == GROUP && is_empty_group(handle))) {
        return;
    }

    handle_entry_t *entry = pointer_map_get(&handles, (void *)handle, sizeof(*entry));
    alive_t *alive = allocate(sizeof(*alive));

    pthread_mutex_lock(&lock);
    enlist(alive, call, sort_of(call));
    alive->namesake = entry->latest;
    entry->latest = alive;
    pthread_mutex_unlock(&lock);
}

static void before(mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    if (!modules_audit) {
        return;
    }

    handle_t doomed = args->dropped                 ? abi_load(args->dropped, 0)
                      : args->freed || args->closed ? call_object(call)
                                                    : 0;
    handle_entry_t *entry = doomed ? pointer_map_find(&handles, (void *)doomed) : NULL;
    if (entry) {
        pthread_mutex_lock(&lock);
        alive_t *alive = entry->latest;
        if (alive) {
            entry->latest = alive->namesake;
            unlist(alive);
            free(alive);
        }
        pthread_mutex_unlock(&lock);
    }
    if (call_kind(call->call) != KIND_LOCAL && call_manner(call->call) == MANNER_BLOCKS &&
        !args->new_comm && !args->new_win && !args->new_file) {
        atomic_store_explicit(&now, RELAXED(now) + 1, memory_order_relaxed);
    }
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    (void)operation;
    if (!modules_audit || call->half || !call->args.request || call_kind(call->call) == KIND_RMA) {
        return PASSED;
    }
    pthread_mutex_lock(&lock);
    enlist(state, call, REQUEST);
    pthread_mutex_unlock(&lock);
    return ACTED;
}

static void destroy(operation_t *operation, void *state)
{
    (void)operation;
    pthread_mutex_lock(&lock);
    if (((alive_t *)state)->maker) {
        unlist(state);
        ((alive_t *)state)->maker = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static bool abandon(operation_t *operation, void *state)
{
    destroy(operation, state);
    return false;
}

static void judge(const maker_t *maker)
{
    uint64_t count = 0, times = 0, last = maker->newest->made_at, first = last;
    uint64_t bar = (uint64_t)TIMES_PER_RANK * (uint64_t)(record->head.world_size - rank_first);
    char remedy[sizeof(((remark_t *)0)->text)];
    remark_t place = {0};

    for (const alive_t *each = maker->newest; each; each = each->older) {
        times += count++ == 0 || each->made_at != first;
        first = each->made_at;
    }
    if (times >= TIMES_TO_GROW && times >= bar && 2 * (last - first) >= now &&
        4 * last >= 3 * now) {
        snprintf(remedy, sizeof(remedy), "end each with %s, or make one and keep it",
                 sorts[maker->sort].freed_by);
        module_breach(BREACH_EXHAUSTS, maker->call, maker->site, remedy,
                      "the %s of %s keep growing in number\n%llu are left, one more for every "
                      "%.1f calls that the rank waits in\nthe limit: %s",
                      sorts[maker->sort].plural, call_name(maker->call), (unsigned long long)count,
                      (double)(last - first) / (double)(count - 1), sorts[maker->sort].limit);
    }
    remark_locate(&place, maker->site);
    trial_report(LEFT_FILE, "%llu %s %s %llu %s", (unsigned long long)count,
                 sorts[maker->sort].plural, call_name(maker->call),
                 (unsigned long long)place.offset, place.module);
}

static void finalize(bool has_world)
{
    (void)has_world;
    for (const maker_t *maker = NULL; (maker = pointer_map_next(&makers, maker));) {
        if (maker->newest) {
            judge(maker);
        }
    }
}

const module_t audit_growth_module = {.fault = "audit_mpi",
                                      .state_size = sizeof(alive_t),
                                      .post = post,
                                      .abandon = abandon,
                                      .destroy = destroy,
                                      .before = before,
                                      .after = after,
                                      .finalize = finalize};
