/* What the shim's wrappers share. */
#ifndef CHAOS_MPI_WRAP_H
#define CHAOS_MPI_WRAP_H

#include "injector/process/attach.h"
#include "injector/runtime/idle.h"

#include <mpi.h>

/* Set between MPI_Init and MPI_Finalize, under Open MPI only. */
extern bool shim_is_active;

#define HANDLE(object) ((uint64_t)(uintptr_t)(object))

/* A thread's first call starts again, so that no other saves its arguments for that. */
#define WRAP_AS(symbol, parameters, arguments, before, after)                                      \
    DEFINE_REAL(int, symbol, parameters, arguments)                                                \
    static COLD int first_##symbol parameters                                                      \
    {                                                                                              \
        attach_rank();                                                                             \
        thread_register();                                                                         \
        return symbol arguments;                                                                   \
    }                                                                                              \
    EXPORT int symbol parameters                                                                   \
    {                                                                                              \
        if (unlikely(!thread_state.entry)) {                                                       \
            return first_##symbol arguments;                                                       \
        }                                                                                          \
        thread_entry_t *entry = (before);                                                          \
        int result = RELAXED(real_##symbol)(UNPACK arguments);                                     \
        (after);                                                                                   \
        return result;                                                                             \
    }

/* Fortran's bindings call PMPI_*, so both names are wrapped. `before` gives
 * the thread's entry, or NULL inside another call; `after` sees `entry` and
 * `result`. */
#define WRAP(name, parameters, arguments, before, after)                                           \
    WRAP_AS(MPI_##name, parameters, arguments, before, after)                                      \
    WRAP_AS(PMPI_##name, parameters, arguments, before, after)

#define BLOCKING(name, object, peer, tag, parameters, arguments)                                   \
    WRAP(name, parameters, arguments, thread_enter(CALL_MPI_##name, HANDLE(object), peer, tag),    \
         thread_leave(entry))

#define COLLECTIVE(name, object, parameters, arguments)                                            \
    WRAP(name, parameters, arguments, comms_enter_collective(CALL_MPI_##name, HANDLE(object)),     \
         thread_leave(entry))

/* Each does nothing unless the shim is active. */
thread_entry_t *comms_enter_collective(call_t call, uint64_t handle);
void comms_count_collective(call_t call, uint64_t handle);
void comms_add(MPI_Comm comm);
void comms_add_window(MPI_Win window, MPI_Comm comm);
void comms_remove(uint64_t handle);

/* Leaves a call that may have made a communicator. */
static inline void comms_leave_creating(thread_entry_t *entry, int result, const MPI_Comm *comm)
{
    if (entry && shim_is_active && result == MPI_SUCCESS) {
        comms_add(*comm);
    }
    thread_leave(entry);
}

#endif
