#include "injector/mpi/lifetime.h"

#include "injector/mpi/buffer.h"
#include "injector/mpi/objects.h"
#include "injector/mpi/requests.h"
#include "injector/mpi/site.h"
#include "injector/mpi/vary.h"
#include "injector/mpi/weak.h"
#include "injector/places/preempt.h"
#include "injector/runtime/device.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/identity.h"
#include "injector/runtime/leaks.h"
#include "injector/runtime/lease.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/pending.h"
#include "injector/ucx/requests.h"

#include <stdio.h>

static unsigned starts; /* MPI_Init and sessions that have not been finalized */
static handle_t packing_session,
    session_self; /* our own, while MPI has been started only by sessions */

/* How MPI looks to the program while it is kept alive. */
static enum { LIFE_REAL, LIFE_UNSTARTED, LIFE_RUNNING, LIFE_OVER } life;
static bool keeps_alive, has_world;
static handle_t last_barrier; /* our own, which no barrier of the program's can match */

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
    mpi.Comm_set_errhandler(abi.world, abi.errors_are_fatal);
    life = LIFE_UNSTARTED;
}

static int start_again(const mpi_call_t *call)
{
    life = LIFE_RUNNING;
    return call->call == CALL_MPI_Init_thread ? mpi.Query_thread((int *)call->args.x4)
                                              : MPI_SUCCESS;
}

static int end_round(void)
{
    thread_entry_t *entry = thread_enter(CALL_MPI_Finalize, abi.world, NO_PEER, 0);
    int result = mpi.Barrier(last_barrier), has_message = 0;

    mpi.Iprobe(abi.any_source, MPI_ANY_TAG, abi.world, &has_message, abi.no_status);
    rank_set_flag(has_message ? RANK_LEFT_MESSAGE : 0);
    life = LIFE_OVER;
    thread_leave(entry);
    return result;
}

/* Libraries call these to see whether there is an MPI at all. */
#define QUERY(name, answer)                                                                        \
    EXPORT int name(int *flag);                                                                    \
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
static int on_last_callback(handle_t comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    thread_enter(CALL_MPI_Finalize, abi.world, NO_PEER, 0);
    vary_finish(true);
    return MPI_SUCCESS;
}

static int copy_nothing(handle_t comm, int key, void *extra, void *value, void *copy, int *copies)
{
    (void)comm, (void)key, (void)extra, (void)value, (void)copy;
    *copies = 0;
    return MPI_SUCCESS;
}

static void start_world(void)
{
    handle_t parent = 0, group = 0;
    int key, level, size;

    mpi.Comm_size(abi.world, &size);
    /* Under the launcher of another MPI, each process starts alone, and may well pass. */
    if (size == 1 && identity_rank() >= 0 && identity_world_size() > 1) {
        rank_set_flag(RANK_IS_SINGLETON);
    }
    mpi.Comm_group(abi.world, &group);
    objects_start(group, starts == 1);
    objects_add_comm(abi.world, 0);
    objects_add_comm(abi.self, 0);
    mpi.Comm_get_parent(&parent);
    objects_add_comm(parent, 1);
    mpi.Comm_create_keyval((void *)copy_nothing, (void *)on_last_callback, &key, NULL);
    mpi.Comm_set_attr(abi.self, key, NULL);
    if (keeps_alive) {
        mpi.Comm_dup(abi.world, &last_barrier);
        life = LIFE_RUNNING;
    }
    mpi.Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE) {
        rank_set_flag(RANK_ONE_MPI_THREAD);
    }
    has_world = true;
    vary_start(abi.self);
}

static void start_session(handle_t session)
{
    handle_t group = 0;

    mpi.Group_from_session_pset(session, "mpi://WORLD", &group);
    objects_start(group, false);
    record->head.flags &= ~(uint32_t)RANK_ONE_MPI_THREAD;
    if (starts == 1 && abi.has_session_comms && vary_is_wanted()) {
        mpi.Group_from_session_pset(session, "mpi://SELF", &group);
        mpi.Comm_create_from_group(group, "chaos", abi.no_info, abi.errors_are_fatal,
                                   &session_self);
        mpi.Group_free(&group);
        packing_session = session;
        vary_start(session_self);
    }
}

/* Before the session ends in which our communicator was made. */
static void end_packing_session(void)
{
    if (starts == 1) {
        vary_finish(false);
    }
    buffer_start(has_world ? abi.self : 0);
    mpi.Comm_free(&session_self);
    session_self = packing_session = 0;
}

int lifetime_init(const mpi_call_t *call)
{
    if (life == LIFE_UNSTARTED && !call->args.session) {
        return start_again(call);
    }

    thread_entry_t *entry = thread_enter(call->call, 0, NO_PEER, 0);

    rank_set_flag(RANK_USES_MPI);
    leaks_excuse(true);
    lease_take();
    int result = call->make(call);
    lease_release();
    if (entry && result == MPI_SUCCESS && rank_is_attached()) {
        starts++;
        record->head.flags &= ~(uint32_t)RANK_FINALIZED;
        weak_references_clear();
        if (abi_is_active || abi_start()) {
            rank_set_flag(abi.rank_flags);
            site_find_binding();
            pending_list_also(requests_list_awaited);
            device_look_for_drivers();
            if (call->args.session) {
                start_session(abi_load(call->args.session, 0));
            } else {
                start_world();
            }
            abi_is_active = true;
        }
        preempt_note_start();
    }
    leaks_excuse(false);
    thread_leave(entry);
    return result;
}

int lifetime_finalize(const mpi_call_t *call)
{
    bool is_outermost = thread_self()->entry->call == CALL_nothing;

    if (life == LIFE_RUNNING && !call->args.session) {
        return end_round();
    }

    if (session_self && call->args.session && abi_load(call->args.session, 0) == packing_session) {
        end_packing_session();
    }
    if (!abi_is_active || call->args.session) {
        thread_enter(call->call, 0, NO_PEER, 0);
    }

    leaks_excuse(true);

    int result = call->make(call);

    leaks_excuse(false);
    if (is_outermost && starts > 0 && --starts == 0) {
        abi_is_active = false;
        rank_set_flag(RANK_FINALIZED);
    }
    thread_leave(is_outermost ? thread_state.entry : NULL);
    return result;
}

int lifetime_abort(const mpi_call_t *call)
{
    ending_abort(call->args.code, "MPI_Abort");
    return call->make(call);
}

/* Where Open MPI's fatal error handler ends up. */
EXPORT int ompi_mpi_abort(handle_t comm, int code);
EXPORT int ompi_mpi_abort(handle_t comm, int code)
{
    enum { LONGEST_ERROR = 512, LAST_CODE = 92, TRUNCATED = 15 };
    char text[LONGEST_ERROR];
    int length;

    if (abi_is_active && code > 0 && code < LAST_CODE &&
        mpi.Error_string(code, text, &length) == MPI_SUCCESS) {
        fprintf(stderr, "%s\n", text);
    }
    if (abi_is_active && code == TRUNCATED) {
        requests_find_truncation(); /* MPI_Sendrecv fails without releasing its receive */
    }
    ending_abort(code, "MPI's error handler");
    return REAL(ompi_mpi_abort)(comm, code);
}
