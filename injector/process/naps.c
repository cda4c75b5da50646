/* The program's own sleeps, yields, clock readings and alarms. They tell the hang detector whether
 * a loop that polls, or a thread that wakes now and then, may yet end by itself. */
#include "injector/process/skew.h"
#include "injector/runtime/idle.h"

#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

/* A sleep this long is worth a fresh sample, since the detector may look before the next. */
#define LONG_NAP (10 * MILLISECOND)

/* The thread's entry, if the watcher is measuring and the thread is in the program's own code. */
static thread_entry_t *begin_nap(uint64_t duration)
{
    thread_t *self = &thread_state;

    if (likely(RELAXED(board->attention) == ATTENTION_NONE) || self->is_service ||
        self->in_library) {
        return NULL;
    }
    if (!self->entry) {
        thread_register_bystander();
    }
    if (!self->entry || self->entry->call != CALL_nothing) {
        return NULL;
    }
    self->measuring = true;
    self->last_sample = duration >= LONG_NAP ? 0 : self->last_sample;
    idle_begin_timed_poll(self);
    if (duration) {
        self->entry->naps++;
        self->entry->is_napping = 1;
        self->entry->polls |=
            self->entry->polled_call ? POLLS_PER_CHECK - 1 : 0; /* its next poll asks the watcher */
    }
    return self->entry;
}

static void end_nap(thread_entry_t *entry)
{
    if (entry) {
        thread_state.has_napped = entry->is_napping;
        idle_end_timed_poll(&thread_state);
        entry->is_napping = 0;
    }
}

static uint64_t length_of(const struct timespec *time)
{
    return time ? (uint64_t)time->tv_sec * SECOND + (uint64_t)time->tv_nsec : 0;
}

#define NAP(type, name, duration, parameters, arguments)                                           \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        thread_entry_t *entry = begin_nap(duration);                                               \
        type result = REAL(name)(UNPACK arguments);                                                \
                                                                                                   \
        end_nap(entry);                                                                            \
        return result;                                                                             \
    }

/* clang-format off */
NAP(int, sched_yield, 0, (void), ())
NAP(unsigned, sleep, seconds * SECOND, (unsigned seconds), (seconds))
NAP(int, nanosleep, length_of(time), (const struct timespec *time, struct timespec *left),
    (time, left))
/* clang-format on */

EXPORT int usleep(useconds_t duration)
{
    if (thread_state.entry && idle_stretches_sleep(duration * MICROSECOND)) {
        return 0;
    }

    thread_entry_t *entry = begin_nap(duration * MICROSECOND);
    int result = REAL(usleep)(duration);
    end_nap(entry);
    return result;
}

/* The injector reads the clock too, as in the handler of a trap. */
static inline void note_clock(const void *caller)
{
    extern INTERNAL const char __ehdr_start[], __etext[];

    if (thread_state.entry && unlikely(thread_state.measuring || thread_state.entry->polled_call) &&
        thread_state.entry->call == CALL_nothing &&
        ((const char *)caller < __ehdr_start || (const char *)caller >= __etext)) {
        thread_state.entry->clock_reads++;
    }
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
    note_clock(CALLER);
    if (likely(!skew_is_on)) {
        return REAL(clock_gettime)(clock, time);
    }

    uint64_t skew = skew_for(CALLER, __func__);
    int result = REAL(clock_gettime)(clock, time);

    if (!skew || result != 0) {
        return result;
    }

    uint64_t skewed = length_of(time) + skew;
    *time = (struct timespec){(time_t)(skewed / SECOND), (long)(skewed % SECOND)};
    return result;
}

EXPORT int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    note_clock(CALLER);
    int result = REAL(gettimeofday)(time, zone);
    if (skew_is_on) {
        time->tv_sec += (time_t)(skew_for(CALLER, __func__) / SECOND);
    }
    return result;
}

EXPORT time_t time(time_t *result)
{
    note_clock(CALLER);
    time_t now =
        REAL(time)(NULL) + (skew_is_on ? (time_t)(skew_for(CALLER, __func__) / SECOND) : 0);
    if (result) {
        *result = now;
    }
    return now;
}

/* Open MPI may read the processor's own counter. */
EXPORT double MPI_Wtime(void);
EXPORT double MPI_Wtime(void)
{
    note_clock(CALLER);
    return REAL(MPI_Wtime)() + (skew_is_on ? (double)skew_for(CALLER, __func__) / SECOND : 0);
}

/* Fortran's binding calls this one. */
EXPORT double PMPI_Wtime(void);
EXPORT double PMPI_Wtime(void)
{
    note_clock(CALLER);
    return REAL(PMPI_Wtime)() + (skew_is_on ? (double)skew_for(CALLER, __func__) / SECOND : 0);
}

EXPORT unsigned alarm(unsigned seconds)
{
    record->head.alarm_at = seconds ? clock_after(seconds * SECOND) : 0;
    return REAL(alarm)(seconds);
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *restrict timer,
                     struct itimerval *restrict old)
{
    if (which == ITIMER_REAL && timer) {
        uint64_t first = (uint64_t)timer->it_value.tv_sec * SECOND +
                         (uint64_t)timer->it_value.tv_usec * MICROSECOND;

        record->head.alarm_at = !first                            ? 0
                                : timerisset(&timer->it_interval) ? FOREVER
                                                                  : clock_after(first);
    }
    return REAL(setitimer)(which, timer, old);
}
