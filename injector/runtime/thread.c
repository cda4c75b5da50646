#include "injector/runtime/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

_Thread_local thread_t thread_state __attribute__((tls_model("initial-exec")));
atomic_bool threads_compete;

static _Thread_local thread_entry_t private_entry;
static pthread_key_t exit_key;
static _Atomic uint64_t slots_taken;
static atomic_int next_number;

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

void thread_register(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    thread_state.entry = &private_entry;
    thread_state.number = MAX_RANKS; /* no filter names this one */
    if (!rank_is_attached()) {
        return;
    }
    int slot = take_slot();
    if (slot != 0) {
        threads_compete = true;
    }
    if (slot < 0) {
        rank_set_flag(RANK_THREAD_OVERFLOW);
        return;
    }
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &thread_state);
    if (!thread_state.is_service) {
        thread_state.number = next_number++;
    }
    thread_state.slot = (uint8_t)slot;
    thread_state.entry = &record->threads[slot];
    thread_state.entry->tid = gettid();

    uint32_t count = record->head.thread_count;
    while (count <= (uint32_t)slot &&
           !atomic_compare_exchange_weak(&record->head.thread_count, &count, (uint32_t)slot + 1)) {
    }
}

void thread_forget(void)
{
    thread_state.entry = NULL;
}

typedef struct {
    void *(*routine)(void *);
    void *argument;
} start_t;

static void *run_service_thread(void *argument)
{
    start_t start = *(start_t *)argument;
    _Atomic int32_t *mark = NULL;

    free(argument);
    thread_state.is_service = true;
    for (int i = 0; i < MAX_SERVICE_THREADS && !mark; i++) {
        int32_t vacant = 0;
        if (atomic_compare_exchange_strong(&record->service_threads[i], &vacant, gettid())) {
            mark = &record->service_threads[i];
        }
    }
    void *result = start.routine(start.argument);
    if (mark) {
        *mark = 0;
    }
    return result;
}

/* The libraries' own threads sleep in epoll for good. Unless they are told
 * apart from the program's, every rank looks slow and none looks hung. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    const thread_entry_t *entry = thread_state.entry;
    if (!thread_state.is_service && !thread_state.in_library &&
        !(entry && entry->call != CALL_nothing) &&
        !(rank_is_attached() && symbol_is_in((void *)routine, "libuc"))) {
        return REAL(pthread_create)(thread, attributes, routine, argument);
    }
    start_t *start = malloc(sizeof(*start));
    if (!start) {
        return EAGAIN;
    }
    *start = (start_t){routine, argument};
    int error = REAL(pthread_create)(thread, attributes, run_service_thread, start);
    if (error) {
        free(start);
    }
    return error;
}
