#include "injector/runtime/idle.h"

#include "injector/runtime/cycle.h"
#include "injector/runtime/lease.h"
#include "injector/runtime/rest.h"

#include <sched.h>
#include <unistd.h>

/* More time than this between two polls is the program's own work. */
#define TIGHT_GAP MICROSECOND
/* After a sleep the caches are cold. */
#define TIGHT_GAP_AFTER_NAP (20 * MICROSECOND)
/* A bare loop and our two readings of the clock take far less than this. */
#define BARE_GAP      (MICROSECOND / 4)
#define SAMPLE_PERIOD (2 * MILLISECOND)
/* A longer poll was preempted, and the rest of it is not this thread's time. */
#define LONGEST_POLL   (30 * MICROSECOND)
#define SLEEP_PER_RANK (100 * MICROSECOND)
#define LONGEST_SLEEP  (20 * MILLISECOND)

/* Open MPI polls one worker 100 times before it turns to the others, so a
 * sleep may come only after more polls than that. */
enum { POLLS_PER_REST = 128, YIELDS_BEFORE_SLEEP = 4 };

bool idle_is_eased;

static uint64_t longest_sleep;

void idle_configure(bool may_ease)
{
    uint64_t ranks = (uint64_t)record->head.local_size;
    uint64_t cores = board->cores;

    if (cores == 0) {
        cores = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    }
    if (may_ease && ranks > cores) {
        longest_sleep = SLEEP_PER_RANK * ranks / cores;
        if (longest_sleep > LONGEST_SLEEP) {
            longest_sleep = LONGEST_SLEEP;
        }
        leases_configure(ranks, cores);
        idle_is_eased = true;
        rank_set_flag(RANK_EASED);
    }
}

static uint64_t growing_sleep(uint32_t round)
{
    uint64_t duration = (10 * MICROSECOND) << (round < 16 ? round : 16);
    return duration < longest_sleep ? duration : longest_sleep;
}

static void give_way(thread_t *self)
{
    /* A call that only polls must come back at once: its caller has work. */
    bool may_sleep = self->entry->call != CALL_nothing &&
                     (self->entry->call != self->entry->polled_call || self->poll_is_tight);

    self->idle_rounds = self->found_work ? 0 : self->idle_rounds + 1;
    self->found_work = false;
    if (may_sleep && self->idle_rounds > YIELDS_BEFORE_SLEEP) {
        rest_briefly(growing_sleep(self->idle_rounds - YIELDS_BEFORE_SLEEP));
    } else {
        REAL(sched_yield)();
    }
}

bool idle_check(thread_t *self)
{
    uint32_t attention = board->attention;

    self->measuring = attention != ATTENTION_NONE;
    self->poll_is_tight = self->poll_is_tight && self->measuring;
    if (attention == ATTENTION_PARK && rank_watcher_lives()) {
        return true;
    }
    if (idle_is_eased && self->entry->polls % POLLS_PER_REST == 0) {
        give_way(self);
    }
    return false;
}

static uint64_t processor_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

void idle_begin_timed_poll(thread_t *self)
{
    uint64_t now = clock_now(), gap = now - self->last_poll_end;
    thread_entry_t *entry = self->entry;

    /* A thread that sleeps has few polls, and one may spin for long on a lock of MPI's whose holder
     * has lost its core. So it can afford the exact clock, and needs it. */
    self->poll_began_at = entry->naps ? processor_time() : 0;
    self->poll_is_tight = gap < (self->has_napped ? TIGHT_GAP_AFTER_NAP : TIGHT_GAP);
    if (gap > BARE_GAP && !self->has_napped) {
        entry->work_time += gap < LONGEST_POLL ? gap : LONGEST_POLL;
    }
    self->has_napped = false;
    if (now - self->last_sample >= SAMPLE_PERIOD) {
        self->last_sample = now;
        entry->repeats = cycle_repeats() ? entry->repeats + (entry->repeats < UINT16_MAX) : 0;
    }
}

void idle_end_timed_poll(thread_t *self)
{
    uint64_t now = clock_now();

    if (self->poll_began_at) {
        self->entry->tight_time += processor_time() - self->poll_began_at;
        self->poll_began_at = 0;
    } else if (self->poll_is_tight) {
        uint64_t spent = now - self->last_poll_end;
        self->entry->tight_time += spent < LONGEST_POLL ? spent : LONGEST_POLL;
    }
    self->last_poll_end = now;
}

bool idle_stretches_sleep(uint64_t duration)
{
    call_kind_t kind = call_kind(thread_state.entry->call);

    if (!idle_is_eased || (kind != KIND_INIT && kind != KIND_FINALIZE) ||
        duration >= longest_sleep) {
        return false;
    }
    lease_release();
    rest_briefly(4 * longest_sleep);
    if (kind == KIND_INIT) {
        lease_take();
    }
    return true;
}
