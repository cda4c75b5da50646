#include "injector/places/pausing.h"

#include "injector/runtime/remark.h"
#include "injector/runtime/thread.h"

static uint64_t process_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

void meanwhile_begin(meanwhile_t *meanwhile)
{
    for (int i = 0; i < MAX_THREADS; i++) {
        meanwhile->activity[i] = record->threads[i].activity;
        meanwhile->polls[i] = record->threads[i].polls;
    }
    meanwhile->started = clock_now();
    meanwhile->process_time = process_time();
}

void meanwhile_end(const meanwhile_t *meanwhile, uintptr_t address)
{
    const thread_entry_t *busiest = NULL;
    uint64_t most = 0;

    for (int i = 0; i < MAX_THREADS; i++) {
        const thread_entry_t *other = &record->threads[i];
        uint64_t events = other->activity - meanwhile->activity[i];

        if (other != thread_state.entry && (other->call || other->polled_call) && events > most) {
            busiest = other;
            most = events;
        }
    }
    /* A remark takes a return address, which lies just past its instruction. */
    if (busiest) {
        remark_write(REMARK_PAUSE, call_name(CALL_nothing), address + 1, 0,
                     "another thread, in %s, handled %llu messages and completions",
                     call_name(busiest->call ? busiest->call : busiest->polled_call),
                     (unsigned long long)most);
    } else {
        remark_write(REMARK_PAUSE, call_name(CALL_nothing), address + 1, 0,
                     "other threads ran for %.2f of its %.2f ms",
                     (double)(process_time() - meanwhile->process_time) / MILLISECOND,
                     (double)(clock_now() - meanwhile->started) / MILLISECOND);
    }
}
