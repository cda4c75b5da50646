#include "injector/runtime/idle.h"

#include "injector/runtime/lease.h"
#include "injector/runtime/rest.h"

#include <sched.h>
#include <unistd.h>

/* More time than this between two polls is the program's own work. */
#define TIGHT_GAP MICROSECOND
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
        sched_yield();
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

void idle_begin_timed_poll(thread_t *self)
{
    self->poll_is_tight = clock_now() - self->last_poll_end < TIGHT_GAP;
}

void idle_end_timed_poll(thread_t *self)
{
    uint64_t now = clock_now();
    if (self->poll_is_tight) {
        uint64_t spent = now - self->last_poll_end;
        self->entry->tight_time += spent < LONGEST_POLL ? spent : LONGEST_POLL;
    }
    self->last_poll_end = now;
}

/* Open MPI waits for its launcher by sleeping 100 microseconds at a time. With
 * hundreds of ranks to a core, those wake-ups starve the ranks still starting. */
EXPORT int usleep(useconds_t duration)
{
    const thread_entry_t *entry = thread_state.entry;
    call_kind_t kind = entry ? call_kind(entry->call) : KIND_NONE;

    if (idle_is_eased && (kind == KIND_INIT || kind == KIND_FINALIZE) &&
        duration * MICROSECOND < longest_sleep) {
        lease_release();
        rest_briefly(4 * longest_sleep);
        if (kind == KIND_INIT) {
            lease_take();
        }
        return 0;
    }
    return REAL(usleep)(duration);
}
