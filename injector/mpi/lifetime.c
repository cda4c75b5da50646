/* Starting, ending and aborting MPI. */
#include "injector/mpi/shim.h"
#include "injector/mpi/wrap.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/lease.h"

#include <dlfcn.h>
#include <stdio.h>

bool shim_is_active;

static MPI_Comm world;

/* Looked up, not linked: most processes that load the injector have no MPI.
 * The program's own copy of the object comes first. */
static MPI_Comm find_world(void)
{
    void *found = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    return (MPI_Comm)(uintptr_t)(found ? found : symbol_find("ompi_mpi_comm_world"));
}

static thread_entry_t *begin_init(call_t call)
{
    attach_rank();
    thread_entry_t *entry = thread_enter(call, 0, NO_PEER, 0);

    lease_take();
    return entry;
}

static void end_init(thread_entry_t *entry, int result)
{
    lease_release();
    if (entry && result == MPI_SUCCESS && rank_is_attached() && (world = find_world())) {
        shim_is_active = true;
        rank_set_flag(RANK_HAS_SHIM);
        comms_add(world);
    }
    thread_leave(entry);
}

static thread_entry_t *begin_finalize(void)
{
    thread_entry_t *entry = thread_enter(CALL_MPI_Finalize, HANDLE(world), NO_PEER, 0);

    return entry;
}

static void end_finalize(thread_entry_t *entry)
{
    shim_is_active = false;
    rank_set_flag(RANK_FINALIZED);
    thread_leave(entry);
}

static thread_entry_t *begin_abort(int code)
{
    ending_abort(code, "MPI_Abort");
    return NULL;
}

/* clang-format off */
WRAP(Init, (int *argc, char ***argv), (argc, argv),
     begin_init(CALL_MPI_Init), end_init(entry, result))
WRAP(Init_thread, (int *argc, char ***argv, int required, int *provided),
     (argc, argv, required, provided),
     begin_init(CALL_MPI_Init_thread), end_init(entry, result))
WRAP(Finalize, (void), (), begin_finalize(), end_finalize(entry))
WRAP(Abort, (MPI_Comm comm, int code), (comm, code), begin_abort(code), thread_leave(entry))
/* clang-format on */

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
    ending_abort(code, "MPI's error handler");
    return REAL(ompi_mpi_abort)(comm, code);
}

bool shim_progress(void)
{
    /* Its address stays good: symbol_find keeps the library loaded. */
    static int (*progress)(void);
    if (shim_is_active && !progress) {
        progress = (int (*)(void))symbol_find("opal_progress");
    }
    if (shim_is_active && progress) {
        progress();
    }
    return shim_is_active && progress;
}
