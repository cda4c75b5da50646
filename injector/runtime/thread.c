#include "injector/runtime/thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

_Thread_local thread_t thread_state __attribute__((tls_model("initial-exec")));
atomic_bool program_has_threads, threads_compete;

static _Thread_local thread_entry_t private_entry;
static pthread_key_t exit_key;
static _Atomic uint64_t slots_taken;

_Static_assert(MAX_THREADS == 64, "slots_taken has one bit for each slot");

/* The counters stay, so that their sums over a rank never fall. */
static void release_slot(void *unused)
{
    (void)unused;
    if (thread_state.entry && thread_state.entry != &private_entry) {
        thread_state.entry->call = thread_state.entry->polled_call = CALL_nothing;
        thread_state.entry->tid = 0;
        thread_state.entry = &private_entry;
        slots_taken &= ~(UINT64_C(1) << thread_state.slot);
    }
}

static void create_exit_key(void)
{
    pthread_key_create(&exit_key, release_slot);
}

static int take_slot(void)
{
    uint64_t taken = slots_taken;
    while (~taken != 0) {
        int slot = __builtin_ctzll(~taken);
        if (atomic_compare_exchange_weak(&slots_taken, &taken, taken | UINT64_C(1) << slot)) {
            return slot;
        }
    }
    return -1;
}

static void take_entry(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int slot = rank_is_attached() ? take_slot() : -1;

    thread_state.entry = &private_entry;
    if (slot < 0) {
        return;
    }
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &thread_state);
    thread_state.slot = (uint8_t)slot;
    thread_state.entry = &record->threads[slot];
    thread_state.entry->tid = gettid();

    uint32_t count = record->head.thread_count;
    while (count <= (uint32_t)slot &&
           !atomic_compare_exchange_weak(&record->head.thread_count, &count, (uint32_t)slot + 1)) {
    }
}

void thread_register(void)
{
    static atomic_uint callers;

    if (!thread_state.entry) {
        take_entry();
    }
    if (callers++ > 0) {
        threads_compete = true;
    }
    if (thread_state.entry == &private_entry) {
        rank_set_flag(RANK_THREAD_OVERFLOW);
    }
    thread_state.is_caller = true;
    thread_state.entry->is_bystander = 0;
    /* No filter names a service thread. */
    thread_state.number =
        thread_state.is_service ? MAX_RANKS : (int32_t)record->head.program_threads++;
}

void thread_register_bystander(void)
{
    /* Half of the slots are kept for threads that matter more. */
    if (__builtin_popcountll(slots_taken) < MAX_THREADS / 2) {
        take_entry();
        thread_state.entry->is_bystander = 1;
    }
}

void thread_forget(void)
{
    thread_state.entry = NULL;
    thread_state.is_caller = false;
}

void thread_start_own(void *(*routine)(void *), const char *name)
{
    bool was_in_library = thread_state.in_library;
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_state.in_library = true;
    if (pthread_create(&thread, NULL, routine, NULL) == 0) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    thread_state.in_library = was_in_library;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
