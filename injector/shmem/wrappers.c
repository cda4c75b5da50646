/* Makes the wrapper of every row of OpenSHMEM's table. Each must be a bare jump, so that the caller
 * stays the program: this file is always compiled with optimisation. */
#include "injector/runtime/symbols.h"
#include "injector/shmem/call.h"

#define WRAP(name, number)                                                                         \
    EXPORT shmem_function_t name;                                                                  \
    shmem_result_t name(SHMEM_PARAMETERS)                                                          \
    {                                                                                              \
        return shmem_enter(a, b, c, d, e, f, g, h, i, j, floating, number);                        \
    }

/* The profiling interface has the same calls, with a p before each name. */
#define X(name, ...) WRAP(name, CALL_##name) WRAP(p##name, CALL_COUNT + CALL_##name)

FOREACH_SHMEM_CALL(X)
