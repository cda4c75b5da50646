/* Turns a wrapper's registers and row number into a call to observe. */
#include "injector/runtime/symbols.h"
#include "injector/shmem/call.h"

#include <stdio.h>

__attribute__((noinline)) shmem_result_t shmem_enter(SHMEM_PARAMETERS, double number)
{
    static const shmem_row_t rows[CALL_COUNT] = {
#define X(name, kind, manner, role, argument, size)                                                \
    [CALL_##name] = {CALL_##name, ROLE_##role, argument, size},
        FOREACH_SHMEM_CALL(X)
#undef X
    };
    static void *_Atomic reals[2 * CALL_COUNT];
    static atomic_bool is_layer[2 * CALL_COUNT];
    int index = (int)number;
    shmem_call_t call = {rows[index % CALL_COUNT],
                         RELAXED(reals[index]),
                         (uintptr_t)CALLER,
                         {a, b, c, d, e, f, g, h, i, j},
                         floating};

    if (unlikely(!call.real)) {
        char name[64];
        void *_Atomic found = NULL;

        snprintf(name, sizeof(name), "%s%s", index < CALL_COUNT ? "" : "p",
                 call_name(call.row.call));
        call.real = symbol_need(name, &found);
        is_layer[index] = index < CALL_COUNT && !symbol_is_in(call.real, "liboshmem") &&
                          symbol_next("pshmem_init");
        reals[index] = call.real;
    }
    /* A profiling layer of the user's comes back to us with the calls that it makes. */
    return is_layer[index] ? shmem_make(&call) : shmem_observe(&call);
}
