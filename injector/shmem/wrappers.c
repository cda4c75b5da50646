/* Makes the wrapper of every row of OpenSHMEM's table. */
#include "injector/runtime/symbols.h"
#include "injector/shmem/call.h"

/* The row rides in a second floating register, which leaves each wrapper a bare jump. The caller is
 * then the program, so this file is always compiled with optimisation. */
static __attribute__((noinline)) shmem_result_t shmem_enter(SHMEM_PARAMETERS, double number)
{
    static const shmem_row_t rows[CALL_COUNT] = {
#define X(name, kind, manner, role, argument, size)                                                \
    [CALL_##name] = {CALL_##name, ROLE_##role, argument, size},
        FOREACH_SHMEM_CALL(X)
#undef X
    };
    static void *_Atomic reals[CALL_COUNT];
    shmem_row_t row = rows[(int)number];
    void *real = RELAXED(reals[row.call]);

    return shmem_observe(
        &(shmem_call_t){row,
                        real ? real : symbol_need(call_name(row.call), &reals[row.call]),
                        (uintptr_t)CALLER,
                        {a, b, c, d, e, f, g, h, i, j},
                        floating});
}

#define X(name, ...)                                                                               \
    EXPORT shmem_function_t name;                                                                  \
    shmem_result_t name(SHMEM_PARAMETERS)                                                          \
    {                                                                                              \
        return shmem_enter(a, b, c, d, e, f, g, h, i, j, floating, CALL_##name);                   \
    }

FOREACH_SHMEM_CALL(X)
