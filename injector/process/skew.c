#include "injector/process/skew.h"

#include "injector/runtime/thread.h"

#include <time.h>

/* Over a second, and no round number. */
#define JUMP (1237 * MILLISECOND)

enum { MOST_JUMPS = 100000 };

bool skew_is_on;

uint64_t skew_for(const void *caller)
{
    static const char *const runtimes[] = {"libchaos", "libmpi.so", "libopen-", "mca_",
                                           "libmca_",  "libuc",     "libpmix",  "libevent",
                                           "libgomp",  "libomp",    "libfiu"};
    static _Atomic uint64_t readings, offset;

    if (thread_state.is_service) {
        return 0;
    }
    for (size_t i = 0; i < sizeof(runtimes) / sizeof(*runtimes); i++) {
        if (symbol_is_in(caller, runtimes[i])) {
            return 0;
        }
    }

    uint64_t reading = ++readings;
    /* Ranks and intervals get different jumps, so that their ratios change too. */
    uint64_t jump = JUMP * (1 + (reading * reading + (uint64_t)rank_self * reading) % 7) *
                    (uint64_t)(rank_self % 3 + 1);

    offset += reading < MOST_JUMPS ? jump : 0;
    return offset;
}

EXPORT clock_t clock(void)
{
    return REAL(clock)() + (clock_t)(skew_is_on ? skew_for(CALLER) / (SECOND / CLOCKS_PER_SEC) : 0);
}
