/* Audit: threads must keep to the level that MPI gave the program, and two must not be in
 * collectives on one communicator at once. Any thread may be in this hook. */
#include "injector/mpi/module.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/thread.h"

static void check_turns(const mpi_call_t *call)
{
    for (const thread_entry_t *other = record->threads;
         other < record->threads + record->head.thread_count &&
         other < record->threads + MAX_THREADS;
         other++) {
        call_t inside = __atomic_load_n(&other->call, __ATOMIC_ACQUIRE);

        if (other != thread_self()->entry && call_is_mpi(inside)) {
            remark_write(REMARK_COUNTERPART, call_name(inside), other->site, 0, "%s", "");
            module_breach(BREACH_THREAD_LEVEL, call->call, call->site,
                          "hold one lock around every MPI call, or ask MPI_Init_thread for "
                          "MPI_THREAD_MULTIPLE",
                          "%s began while another thread was in MPI, under MPI_THREAD_SERIALIZED",
                          call_name(call->call));
        }
    }
}

static void check_level(const mpi_call_t *call)
{
    int level = MPI_THREAD_MULTIPLE, is_main = 1;

    mpi.Query_thread(&level);
    mpi.Is_thread_main(&is_main);
    if (level == MPI_THREAD_SERIALIZED) {
        check_turns(call);
    } else if (!is_main) {
        module_breach(BREACH_THREAD_LEVEL, call->call, call->site,
                      "make MPI calls on the thread that started MPI, as in `omp master`, or "
                      "ask MPI_Init_thread for a higher level",
                      "%s was called by another thread than the main one, under %s",
                      call_name(call->call), level ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SINGLE");
    }
}

static void before(mpi_call_t *call)
{
    if (modules_audit && RELAXED(threads_compete) && record->head.flags & RANK_ONE_MPI_THREAD &&
        !thread_state.is_service) {
        check_level(call);
    }

    const object_t *object =
        modules_audit && call_is_collective(call->call) ? objects_find(call_object(call)) : NULL;

    if (object && object->entry->inside > 1) {
        module_breach(BREACH_THREAD_LEVEL, call->call, call->site,
                      "order the threads' collectives, or give each thread a communicator that "
                      "was duplicated before",
                      "%s began while another thread was in a collective on its communicator",
                      call_name(call->call));
    }
}

const module_t audit_threads_module = {.fault = "audit_mpi", .before = before};
