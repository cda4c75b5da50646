#include "injector/process/skew.h"

#include "injector/runtime/thread.h"

#include <time.h>

/* Over a second, and no round number. */
#define JUMP (1237 * MILLISECOND)

enum { MOST_JUMPS = 100000, KEPT_CALLERS = 1021 };

bool skew_is_on;

/* The answers are kept, since dladdr reads all of a library's symbols. */
static bool is_runtime(const void *caller)
{
    static const char *const runtimes[] = {"libchaos", "libmpi.so", "libopen-", "mca_",
                                           "libmca_",  "libuc",     "libpmix",  "libevent",
                                           "libgomp",  "libomp",    "libfiu"};
    static _Atomic uintptr_t answers[KEPT_CALLERS]; /* twice the caller, plus the answer */
    _Atomic uintptr_t *slot = &answers[(uintptr_t)caller % KEPT_CALLERS];
    uintptr_t answer = *slot;

    if (answer / 2 != (uintptr_t)caller) {
        answer = 2 * (uintptr_t)caller;
        for (size_t i = 0; i < sizeof(runtimes) / sizeof(*runtimes) && answer % 2 == 0; i++) {
            answer += symbol_is_in(caller, runtimes[i]);
        }
        *slot = answer;
    }
    return answer % 2;
}

uint64_t skew_for(const void *caller)
{
    static _Atomic uint64_t readings, offset;

    if (thread_state.is_service || is_runtime(caller)) {
        return 0;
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
