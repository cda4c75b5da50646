#include "injector/mpi/lifetime.h"

#include "injector/freedom/vary.h"
#include "injector/mpi/awaited.h"
#include "injector/mpi/comms.h"
#include "injector/mpi/shim.h"
#include "injector/mpi/site.h"
#include "injector/places/preempt.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/identity.h"
#include "injector/runtime/lease.h"
#include "injector/ucx/requests.h"

#include <stdio.h>

/* Open MPI 4's header lacks it. */
int group_from_pset(void *session, const char *name, MPI_Group *group);

static unsigned starts; /* MPI_Init and sessions that have not been finalized */
static MPI_Comm world;

/* How MPI looks to the program while it is kept alive. */
static enum { LIFE_REAL, LIFE_UNSTARTED, LIFE_RUNNING, LIFE_OVER } life;
static bool keeps_alive;
static MPI_Comm last_barrier; /* our own, which no barrier of the program's can match */

void lifetime_keep_alive(void)
{
    keeps_alive = true;
}

bool lifetime_is_over(void)
{
    return life == LIFE_OVER;
}

void lifetime_restart(void)
{
    REAL(PMPI_Comm_set_errhandler)(world, shim_object("ompi_mpi_errors_are_fatal"));
    life = LIFE_UNSTARTED;
}

static int start_again(const mpi_call_t *call)
{
    life = LIFE_RUNNING;
    return call->call == CALL_MPI_Init_thread ? REAL(PMPI_Query_thread)((int *)call->args.x4)
                                              : MPI_SUCCESS;
}

static int end_round(void)
{
    thread_entry_t *entry = thread_enter(CALL_MPI_Finalize, HANDLE(world), NO_PEER, 0);
    int result = REAL(PMPI_Barrier)(last_barrier), has_message = 0;

    REAL(PMPI_Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &has_message, MPI_STATUS_IGNORE);
    rank_set_flag(has_message ? RANK_LEFT_MESSAGE : 0);
    life = LIFE_OVER;
    thread_leave(entry);
    return result;
}

/* Libraries call these to see whether there is an MPI at all. */
#define QUERY(name, answer)                                                                        \
    EXPORT int name(int *flag)                                                                     \
    {                                                                                              \
        static int (*_Atomic real)(int *);                                                         \
                                                                                                   \
        if (!real) {                                                                               \
            real = symbol_next(#name);                                                             \
        }                                                                                          \
        *flag = (answer);                                                                          \
        return real && life == LIFE_REAL ? real(flag) : MPI_SUCCESS;                               \
    }

QUERY(MPI_Initialized, life >= LIFE_RUNNING)
QUERY(PMPI_Initialized, life >= LIFE_RUNNING)
QUERY(MPI_Finalized, life == LIFE_OVER)
QUERY(PMPI_Finalized, life == LIFE_OVER)

/* MPI_Finalize first runs the program's delete callbacks of MPI_COMM_SELF, in which it may work
 * and communicate as usual. This one was set first, so it runs last. */
static int on_last_callback(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    thread_enter(CALL_MPI_Finalize, HANDLE(world), NO_PEER, 0);
    vary_finish();
    return MPI_SUCCESS;
}

static void start_world(void)
{
    MPI_Comm self = shim_object("ompi_mpi_comm_self"), parent;
    MPI_Group group;
    int key, level, size;

    world = shim_object("ompi_mpi_comm_world");
    REAL(PMPI_Comm_size)(world, &size);
    /* Under the launcher of another MPI, each process starts alone, and may well pass. */
    if (size == 1 && identity_rank() >= 0 && identity_world_size() > 1) {
        rank_set_flag(RANK_IS_SINGLETON);
    }
    REAL(PMPI_Comm_group)(world, &group);
    comms_start(group, starts == 1);
    comms_add(world, 0);
    comms_add(self, 0);
    REAL(PMPI_Comm_get_parent)(&parent);
    comms_add(parent, 1);
    REAL(PMPI_Comm_create_keyval)
    ((MPI_Comm_copy_attr_function *)shim_object("OMPI_C_MPI_COMM_NULL_COPY_FN"), on_last_callback,
     &key, NULL);
    REAL(PMPI_Comm_set_attr)(self, key, NULL);
    if (keeps_alive) {
        REAL(PMPI_Comm_dup)(world, &last_barrier);
        life = LIFE_RUNNING;
    }
    REAL(PMPI_Query_thread)(&level);
    if (level < MPI_THREAD_MULTIPLE) {
        rank_set_flag(RANK_ONE_MPI_THREAD);
    }
}

static void start_session(void *session)
{
    __typeof__(&group_from_pset) from_pset =
        (__typeof__(from_pset))symbol_find("PMPI_Group_from_session_pset");
    MPI_Group group;

    from_pset(session, "mpi://WORLD", &group);
    comms_start(group, false);
    record->head.flags &= ~(uint32_t)RANK_ONE_MPI_THREAD;
}

/* With MPI 5's standard ABI, libmpi_abi answers the calls, and has other handles. */
static bool is_open_mpi(void)
{
    return symbol_is_in((void *)REAL(PMPI_Comm_rank), "libmpi.so") &&
           shim_object("ompi_mpi_comm_world");
}

int lifetime_init(const mpi_call_t *call)
{
    if (life == LIFE_UNSTARTED && !call->args.session) {
        return start_again(call);
    }

    thread_entry_t *entry = thread_enter(call->call, 0, NO_PEER, 0);

    rank_set_flag(RANK_USES_MPI);
    lease_take();
    int result = call->real(&call->args);
    lease_release();
    if (entry && result == MPI_SUCCESS && rank_is_attached()) {
        starts++;
        record->head.flags &= ~(uint32_t)RANK_FINALIZED;
        if (is_open_mpi()) {
            rank_set_flag(RANK_HAS_SHIM);
            site_find_binding();
            if (call->args.session) {
                start_session(*call->args.session);
            } else {
                start_world();
                awaited_start();
                vary_start();
            }
            shim_is_active = true;
        }
        preempt_note_start();
    }
    thread_leave(entry);
    return result;
}

int lifetime_finalize(const mpi_call_t *call)
{
    bool is_outermost = thread_self()->entry->call == CALL_nothing;

    if (life == LIFE_RUNNING && !call->args.session) {
        return end_round();
    }

    if (!shim_is_active || call->args.session) {
        thread_enter(call->call, 0, NO_PEER, 0);
    }

    int result = call->real(&call->args);
    if (is_outermost && starts > 0 && --starts == 0) {
        shim_is_active = false;
        rank_set_flag(RANK_FINALIZED);
    }
    thread_leave(is_outermost ? thread_state.entry : NULL);
    return result;
}

int lifetime_abort(const mpi_call_t *call)
{
    ending_abort(call->args.code, "MPI_Abort");
    return call->real(&call->args);
}

/* Where Open MPI's fatal error handler ends up. */
EXPORT int ompi_mpi_abort(MPI_Comm comm, int code);
EXPORT int ompi_mpi_abort(MPI_Comm comm, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;

    if (shim_is_active && code > 0 && code < MPI_ERR_LASTCODE &&
        REAL(PMPI_Error_string)(code, text, &length) == MPI_SUCCESS) {
        fprintf(stderr, "%s\n", text);
    }
    if (shim_is_active && code == MPI_ERR_TRUNCATE) {
        requests_find_truncation(); /* MPI_Sendrecv fails without releasing its receive */
    }
    ending_abort(code, "MPI's error handler");
    return REAL(ompi_mpi_abort)(comm, code);
}
