#include "injector/ucx/courier.h"

#include "injector/ucx/link.h"

#include <pthread.h>
#include <semaphore.h>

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
    links_are_watched = true;
    sem_init(&wake_up, 0, 0);
    thread_start_own(deliver_overdue, "chaos-courier");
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
