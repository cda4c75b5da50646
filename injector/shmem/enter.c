/* Turns a wrapper's registers and row number into a call to observe. */
#include "injector/runtime/symbols.h"
#include "injector/shmem/call.h"

__attribute__((noinline)) shmem_result_t shmem_enter(SHMEM_PARAMETERS, double number)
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
