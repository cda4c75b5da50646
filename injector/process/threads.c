/* Tells the threads of MPI and UCX from the program's, as they are made. */
#include "injector/places/preempt.h"
#include "injector/process/attach.h"
#include "injector/runtime/leaks.h"
#include "injector/runtime/point.h"
#include "injector/runtime/thread.h"
#include "injector/watch/watch.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    void *(*routine)(void *);
    void *argument;
} start_t;

static void *run_program_thread(void *argument)
{
    start_t start = *(start_t *)argument;

    free(argument);
    {
        UNWATCHED(0); /* which it is from then on */

        guard_begin_thread();
        if (point_is_armed(POINT_THREAD_START)) {
            point_pass(POINT_THREAD_START, NO_PEER, 0);
        }
    }
    return start.routine(start.argument);
}

static void *run_service_thread(void *argument)
{
    start_t start = *(start_t *)argument;
    _Atomic int32_t *mark = NULL;

    free(argument);
    thread_state.is_service = true;
    leaks_excuse(true);
    for (int i = 0; i < MAX_SERVICE_THREADS && !mark; i++) {
        int32_t vacant = 0;
        if (atomic_compare_exchange_strong(&record->service_threads[i], &vacant, gettid())) {
            mark = &record->service_threads[i];
        }
    }
    {
        UNWATCHED(0);

        guard_begin_thread();
    }

    void *result = start.routine(start.argument);
    leaks_excuse(false);
    if (mark) {
        *mark = 0;
    }
    return result;
}

/* Outside start-up, a thread that begins inside an MPI call may be the program's, from a callback.
 */
static bool is_service(void *(*routine)(void *))
{
    static const char *const libraries[] = {"libuc",   "liboshmem", "libmpi", "libopen-",
                                            "libpmix", "libmca_",   "mca_"};
    bool is_ours = thread_state.is_service || thread_state.in_library ||
                   (thread_state.entry && call_kind(thread_state.entry->call) == KIND_INIT);

    for (size_t i = 0; !is_ours && rank_is_attached() && i < sizeof(libraries) / sizeof(*libraries);
         i++) {
        is_ours = symbol_is_in((void *)routine, libraries[i]);
    }
    return is_ours;
}

/* The libraries' own threads sleep in epoll for good. Unless they are told
 * apart from the program's, every rank looks slow and none looks hung. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    /* A library's constructor may start threads before ours has run. */
    plan_t *early_plan = attach_peek_at_plan();

    if (early_plan) {
        watch_start(early_plan);
        free(early_plan);
    }

    UNWATCHED(0); /* a new thread has the rights of its maker */
    bool is_programs = !is_service(routine);

    if (is_programs && rank_self >= 0) {
        preempt_note_thread(CALLER);
        program_has_threads = true;
    }
    if (is_programs && !point_is_armed(POINT_THREAD_START) && !watch_is_planned()) {
        return REAL(pthread_create)(thread, attributes, routine, argument);
    }

    start_t *start = malloc(sizeof(*start));
    if (!start) {
        return EAGAIN;
    }
    *start = (start_t){routine, argument};
    int error = REAL(pthread_create)(thread, attributes,
                                     is_programs ? run_program_thread : run_service_thread, start);
    if (error) {
        free(start);
    }
    return error;
}
