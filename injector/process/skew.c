#include "injector/process/skew.h"

#include "injector/runtime/thread.h"
#include "protocol/hash.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

/* Over a second, and no round number. */
#define JUMP (1237 * MILLISECOND)

enum { MOST_JUMPS = 100000, KEPT_CALLERS = 1021, RANK_FACTORS = 3, PLACE_FACTORS = 7, PAGE = 4096 };

bool skew_is_on;
static uint64_t skew_seed;

void skew_start(const char *seed)
{
    skew_is_on = seed != NULL;
    skew_seed = hash_text(0, seed ? seed : "");
}

/* The answers are kept, since dladdr reads all of a library's symbols. */
static bool is_runtime(const void *caller)
{
    static const char *const runtimes[] = {"libchaos", "libmpi.so", "libopen-", "mca_",   "libmca_",
                                           "libuc",    "libpmix",   "libevent", "libomp", "libfiu"};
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
    /* Ranks and places in the code get different jumps, so that their ratios change too. */
    uint64_t own = hash_mix(skew_seed, (uint64_t)rank_self);
    uint64_t jump = JUMP * (1 + own % RANK_FACTORS) *
                    (1 + hash_mix(own, (uintptr_t)caller % PAGE) % PLACE_FACTORS);

    offset += reading < MOST_JUMPS ? jump : 0;
    return offset;
}

EXPORT clock_t clock(void)
{
    return REAL(clock)() + (clock_t)(skew_is_on ? skew_for(CALLER) / (SECOND / CLOCKS_PER_SEC) : 0);
}

EXPORT clock_t times(struct tms *used)
{
    clock_t now = REAL(times)(used);
    clock_t ticks =
        (clock_t)(skew_is_on ? skew_for(CALLER) / (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)) : 0);

    if (ticks && used) {
        used->tms_utime += ticks / 2;
        used->tms_stime += ticks / 3;
    }
    return now + ticks;
}

static void advance(struct timeval *time, uint64_t duration)
{
    timeradd(
        time,
        (&(struct timeval){(time_t)(duration / SECOND), (long)(duration % SECOND / MICROSECOND)}),
        time);
}

/* Fortran's cpu_time calls this one. */
EXPORT int getrusage(__rusage_who_t who, struct rusage *usage)
{
    int result = REAL(getrusage)(who, usage);
    uint64_t skew = skew_is_on && result == 0 ? skew_for(CALLER) : 0;

    if (skew) {
        advance(&usage->ru_utime, skew);
        advance(&usage->ru_stime, skew);
    }
    return result;
}

EXPORT int timespec_get(struct timespec *time, int base)
{
    int result = REAL(timespec_get)(time, base);

    time->tv_sec += (time_t)(skew_is_on ? skew_for(CALLER) / SECOND : 0);
    return result;
}
