#include "injector/ucx/courier.h"

#include "injector/ucx/link.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

/* The worker's own progress gets this long to send a message that is due. */
#define GRACE MILLISECOND

static _Atomic uint32_t held;
static sem_t wake_up;

/* Only a call that began before the courier did can be outside its gate. */
static bool has_ungated_progress(void)
{
    for (int i = 0; i < MAX_THREADS; i++) {
        if (__atomic_load_n(&record->threads[i].is_progressing, __ATOMIC_ACQUIRE)) {
            return true;
        }
    }
    return false;
}

static void *deliver_overdue(void *unused)
{
    for (;;) {
        while (!held) {
            sem_wait(&wake_up);
        }
        clock_sleep(GRACE);
        if (!has_ungated_progress()) {
            links_send_overdue(clock_now() - GRACE);
        }
    }
    return unused;
}

static void start(void)
{
    bool was_in_library = thread_state.in_library;
    sigset_t all, before;
    pthread_t thread;

    links_are_watched = true;
    sem_init(&wake_up, 0, 0);
    /* It inherits this mask, and so takes none of the program's signals. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_state.in_library = true;
    if (pthread_create(&thread, NULL, deliver_overdue, NULL) == 0) {
        pthread_setname_np(thread, "chaos-courier");
        pthread_detach(thread);
    }
    thread_state.in_library = was_in_library;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void courier_note_held(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start);
    if (held++ == 0) {
        sem_post(&wake_up);
    }
}

void courier_note_released(void)
{
    held--;
}
