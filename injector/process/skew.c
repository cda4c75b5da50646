#include "injector/process/skew.h"

#include "injector/runtime/point.h"
#include "injector/runtime/thread.h"
#include "injector/sites/calls.h"
#include "protocol/hash.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

/* Over a second, and no round number. */
#define JUMP (1237 * MILLISECOND)

/* Far below where a count of nanoseconds overflows. */
#define MOST_SKEW (UINT64_C(1) << 60)

enum { MOST_JUMPS = 100000, KEPT_CALLERS = 1021, RANK_FACTORS = 3, PLACE_FACTORS = 7, PAGE = 4096 };

bool skew_is_on;
static bool always_jumps;
static uint64_t skew_seed;
static _Atomic uint64_t offset;

void skew_start(const plan_t *plan, const char *seed)
{
    skew_is_on = (always_jumps = seed != NULL) || plan->survey;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        skew_is_on = skew_is_on || point_set_has(&plan->specs[i].points, POINT_CLOCK_READ);
    }
    skew_seed = hash_text(0, seed ? seed : "");
}

/* The answers are kept, since dladdr reads all of a library's symbols. */
static bool is_runtime(const void *caller)
{
    static const char *const runtimes[] = {
        "libchaos", "libmpi.so", "libopen-", "mca_",        "libmca_",     "libuc",   "libpmix",
        "libevent", "libomp",    "libfiu",   "libjemalloc", "libtcmalloc", "libasan", "libtsan"};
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

/* Only on a thread that uses MPI: an allocator's own thread may read the clock under its lock. */
static void pass_point(const void *caller, const char *name)
{
    static _Thread_local bool is_busy;
    FOLLOWED site_call_t call = {.address = (uintptr_t)caller, .name = name, .aside = ASIDE_OTHER};
    firing_t firing;

    if (!point_is_armed(POINT_CLOCK_READ) || is_busy || !thread_state.is_caller ||
        thread_state.in_library || call_is_mpi(thread_state.entry->call)) {
        return;
    }
    is_busy = true;
    call_begin(&call);
    if (call.visit.site && offset < MOST_SKEW &&
        point_hit(&(hit_t){.point = POINT_CLOCK_READ,
                           .peer = NO_PEER,
                           .site = call.visit.site->note->address,
                           .call = name},
                  &firing)) {
        offset += firing_for(&firing, ACTION_SKEW)->duration;
    }
    is_busy = false;
}

uint64_t skew_for(const void *caller, const char *call)
{
    static _Atomic uint64_t readings;

    if (thread_state.is_service || is_runtime(caller)) {
        return 0;
    }
    pass_point(caller, call);
    if (!always_jumps) {
        return offset;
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
    return REAL(clock)() +
           (clock_t)(skew_is_on ? skew_for(CALLER, __func__) / (SECOND / CLOCKS_PER_SEC) : 0);
}

EXPORT clock_t times(struct tms *used)
{
    clock_t now = REAL(times)(used);
    clock_t ticks = (clock_t)(skew_is_on ? skew_for(CALLER, __func__) /
                                               (SECOND / (uint64_t)sysconf(_SC_CLK_TCK))
                                         : 0);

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
    uint64_t skew = skew_is_on && result == 0 ? skew_for(CALLER, __func__) : 0;

    if (skew) {
        advance(&usage->ru_utime, skew);
        advance(&usage->ru_stime, skew);
    }
    return result;
}

EXPORT int timespec_get(struct timespec *time, int base)
{
    int result = REAL(timespec_get)(time, base);

    time->tv_sec += (time_t)(skew_is_on ? skew_for(CALLER, __func__) / SECOND : 0);
    return result;
}
