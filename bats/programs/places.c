/* Places for at= to name, and races between threads that only a pause in the right place shows.
 * With the argument `fixed`, each race is closed. */
#include "cases.h"

#include <chaos.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { ROUNDS = 10, EXCHANGES = 50, PERIOD_MICROSECONDS = 3000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int counter, is_ready, value, calls;
static int *volatile shared;
static atomic_int setups;

static inline __attribute__((always_inline)) void count_call(void)
{
    calls++;
}

static NOINLINE int save(void)
{
    count_call(); /* a line in save */
    return calls;
}

static void saves(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (save() < 0) {
            printf("save failed in round %d: %s\n", i, strerror(errno));
            fflush(stdout);
            require(false);
        }
    }
    require(calls == ROUNDS);
}

static void loads_library(void)
{
    void *library = dlopen("libjansson.so.4", RTLD_NOW);
    const char *(*version)(void) = (const char *(*)(void))dlsym(library, "jansson_version_str");

    require(*version() == '2');
}

static void on_signal(int number)
{
    counter += number;
}

static void handles_signals(void)
{
    sigset_t all;

    signal(SIGTRAP, on_signal);
    signal(SIGILL, on_signal);
    raise(SIGTRAP);
    raise(SIGILL);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    saves();
    require(counter == SIGTRAP + SIGILL);
}

static void marks_points(void)
{
    CHAOS_POINT("before_save");
    require(!CHAOS_FAIL("save"));
}

static void enter(void)
{
    if (is_fixed()) {
        pthread_mutex_lock(&lock);
    }
}

static void leave(void)
{
    if (is_fixed()) {
        pthread_mutex_unlock(&lock);
    }
}

static void *repeat(void *step)
{
    usleep(PERIOD_MICROSECONDS / 2);
    for (int i = 0; i < ROUNDS; i++) {
        ((void (*)(void))step)();
        usleep(PERIOD_MICROSECONDS);
    }
    return NULL;
}

/* The two threads take turns, half a period apart, so a plain run all but never interleaves. */
static void side_by_side(void (*first)(void), void (*second)(void))
{
    pthread_t other;

    require(pthread_create(&other, NULL, repeat, (void *)second) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        first();
        usleep(PERIOD_MICROSECONDS);
    }
    pthread_join(other, NULL);
}

static NOINLINE void increment(void)
{
    enter();
    int before = counter;
    counter = before + 1; /* after the read */
    leave();
}

static void loses_update(void)
{
    side_by_side(increment, increment);
    require(counter == 2 * ROUNDS);
}

static NOINLINE void publish(void)
{
    enter();
    is_ready = 1;
    value = 1;
    leave();
}

static NOINLINE void consume(void)
{
    enter();
    require(!is_ready || value);
    leave();
}

static void publishes_early(void)
{
    side_by_side(publish, consume);
}

static NOINLINE void set_up_once(void)
{
    enter();
    if (!is_ready) {
        setups++;
        is_ready = 1;
    }
    leave();
}

static void sets_up_twice(void)
{
    side_by_side(set_up_once, set_up_once);
    require(setups == 1);
}

static NOINLINE void use_shared(void)
{
    enter();
    if (shared) {
        counter += *shared;
    }
    leave();
}

static NOINLINE void toggle_shared(void)
{
    static int storage;

    enter();
    shared = shared ? NULL : &storage;
    leave();
}

static void uses_after_check(void)
{
    side_by_side(use_shared, toggle_shared);
}

static void *exchange_persistently(void *tag)
{
    int sent = rank, received;
    MPI_Request requests[2];

    MPI_Recv_init(&received, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD, &requests[0]);
    MPI_Send_init(&sent, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD, &requests[1]);
    for (int i = 0; i < EXCHANGES; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        require(received == 1 - rank);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    return NULL;
}

/* Correct: any race here is the library's. */
static void uses_persistent_requests(void)
{
    int tags[] = {0, 1};
    pthread_t other;

    require(pthread_create(&other, NULL, exchange_persistently, &tags[1]) == 0);
    exchange_persistently(&tags[0]);
    pthread_join(other, NULL);
}

static const case_t cases[] = {CASE(saves),
                               CASE(loads_library),
                               CASE(handles_signals),
                               CASE(marks_points),
                               THREADED_CASE(loses_update),
                               THREADED_CASE(publishes_early),
                               THREADED_CASE(sets_up_twice),
                               THREADED_CASE(uses_after_check),
                               THREADED_CASE(uses_persistent_requests)};

int main(int argc, char **argv)
{
    return RUN_CASES(cases);
}
