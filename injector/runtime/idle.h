/* What a thread does when it polls and finds nothing: it gives the hang
 * detector its evidence, and gives up the core if ranks outnumber cores. */
#ifndef CHAOS_RUNTIME_IDLE_H
#define CHAOS_RUNTIME_IDLE_H

#include "injector/runtime/thread.h"

enum { POLLS_PER_CHECK = 16 };

extern INTERNAL bool idle_is_eased;

void idle_configure(bool may_ease);

/* Returns whether the watcher wants the thread parked, which is up to the caller. */
COLD bool idle_check(thread_t *self);
COLD void idle_begin_timed_poll(thread_t *self);
COLD void idle_end_timed_poll(thread_t *self);
/* Open MPI waits for its launcher by sleeping 100 microseconds at a time. With hundreds of ranks to
 * a core, those wake-ups starve the ranks still starting. Returns whether it has slept, for longer.
 */
bool idle_stretches_sleep(uint64_t duration);

/* As idle_check(), once in a few polls. */
static inline bool idle_count_poll(thread_t *self)
{
    return unlikely(++self->entry->polls % POLLS_PER_CHECK == 0) && idle_check(self);
}

/* Around a call that returns whether or not anything has happened. Such a call
 * is no progress itself, and a tight loop of them is waiting. */
static inline thread_entry_t *idle_begin_poll(call_t call, uint64_t object, int32_t peer,
                                              int32_t tag)
{
    thread_entry_t *entry = thread_enter(call, object, peer, tag);
    if (entry) {
        entry->polled_call = (uint16_t)call;
        if (unlikely(thread_state.measuring)) {
            idle_begin_timed_poll(&thread_state);
        }
    }
    return entry;
}

static inline void idle_end_poll(thread_entry_t *entry)
{
    if (entry) {
        if (unlikely(thread_state.measuring)) {
            idle_end_timed_poll(&thread_state);
        }
        entry->call = CALL_nothing;
    }
}

#endif
