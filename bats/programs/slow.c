/* Correct programs in which most ranks wait for a long time. The argument is
 * that time, in milliseconds. */
#include "cases.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double length(void)
{
    return strtod(argument, NULL) / 1000;
}

static void compute_for(double seconds)
{
    for (double end = now() + seconds; now() < end;) {
    }
}

static void sleep_for(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static void computes(void)
{
    compute_for(rank == size - 1 ? length() : 0);
    MPI_Barrier(WORLD);
}

static void sleeps(void)
{
    sleep_for(rank == 0 ? length() : 0);
    MPI_Bcast(payload, 8, MPI_BYTE, 0, WORLD);
}

static void uneven(void)
{
    if (rank > 0) {
        receive_from(rank - 1, 0, WORLD);
    }
    (rank % 2 ? compute_for : sleep_for)(length() / size * (rank % 3 + 0.2));
    if (rank + 1 < size) {
        send_to(rank + 1, 0, LARGE, WORLD);
    }
}

static void poll_between(void (*work)(double), double step, int polls)
{
    int found;
    for (double end = now() + length(); rank == 0 && now() < end; work(step)) {
        for (int i = 0; i < polls; i++) {
            MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(WORLD);
}

static void computes_between_polls(void)
{
    poll_between(compute_for, 20e-6, 1);
}

static void computes_between_bursts(void)
{
    poll_between(compute_for, 5e-3, 100);
}

static void sleeps_between_polls(void)
{
    poll_between(sleep_for, 1e-3, 50);
}

static void *compute_then_send(void *unused)
{
    compute_for(length());
    send_to(0, 0, 8, WORLD);
    return unused;
}

static void other_thread_computes(void)
{
    pthread_t thread;
    if (rank == 0) {
        char byte[8];
        pthread_create(&thread, NULL, compute_then_send, NULL);
        MPI_Recv(byte, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
    }
    MPI_Barrier(WORLD);
}

static void timed_wait(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec until = {time(NULL) + 1 + (time_t)length(), 0};

    pthread_mutex_lock(&mutex);
    while (rank == 1 && pthread_cond_timedwait(&never, &mutex, &until) == 0) {
    }
    MPI_Barrier(WORLD);
}

static void waits_for_child(void)
{
    pid_t child = rank == 0 ? fork() : -1;
    if (child == 0) {
        sleep_for(length());
        _exit(0);
    }
    if (child > 0) {
        waitpid(child, NULL, 0);
    }
    MPI_Barrier(WORLD);
}

static void slow_operation(void *in, void *out, int *count, MPI_Datatype *type)
{
    static bool has_run;
    (void)in, (void)out, (void)count, (void)type;
    compute_for(has_run || rank != 0 ? 0 : length());
    has_run = true;
}

static void computes_inside_reduction(void)
{
    MPI_Op operation;
    int in = 0, out;
    MPI_Op_create(slow_operation, 1, &operation);
    MPI_Reduce(&in, &out, 1, MPI_INT, operation, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void holds_lock(void)
{
    long *memory;
    MPI_Win window = allocate_window(1, &memory);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    sleep_for(length() / size * (rank ? 0.1 : size));
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void counts_with_atomics(void)
{
    long *memory, one = 1, old;
    MPI_Win window = allocate_window(1, &memory);

    MPI_Win_lock_all(0, window);
    for (double end = now() + length(); rank == 1 && now() < end;) {
        MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void finishes_late(void)
{
    sleep_for(rank == 1 ? length() : 0);
}

static void starts_late(void)
{
}

/* Little work between many tests, and a fixed amount of it. */
static void overlaps_with_tests(void)
{
    enum { HALOS = 26, STEPS = 1000 };
    MPI_Request requests[HALOS];
    volatile double sum = 0;
    int done;

    for (int i = 0; rank == 0 && i < HALOS; i++) {
        MPI_Irecv(&payload[i], 1, MPI_BYTE, 1, i, WORLD, &requests[i]);
    }
    for (long chunk = 0; rank == 0 && (double)chunk < length() * 2e5; chunk++) {
        for (int step = 0; step < STEPS; step++) {
            sum += step;
        }
        for (int i = 0; i < HALOS; i++) {
            MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 1 && i < HALOS; i++) {
        send_to(0, i, 1, WORLD);
    }
    MPI_Waitall(rank == 0 ? HALOS : 0, requests, MPI_STATUSES_IGNORE);
}

static int clean_up_slowly(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    sleep_for(length());
    return MPI_SUCCESS;
}

static void cleans_up_in_finalize(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up_slowly, &key, NULL);
    if (rank == 0) {
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
}

static sem_t bell;

static void ring(int number)
{
    (void)number;
    sem_post(&bell);
}

static void waits_for_alarm(void)
{
    if (rank == 0) {
        sem_init(&bell, 0, 0);
        signal(SIGALRM, ring);
        alarm((unsigned)length() + 1);
        while (sem_wait(&bell) != 0) {
        }
    }
    MPI_Barrier(WORLD);
}

static void *work_in_pool(void *barrier)
{
    pthread_barrier_wait(barrier);
    compute_for(length());
    return NULL;
}

static pthread_t pool;
static pthread_barrier_t pool_start;

static void start_pool(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    if (!pool) {
        pthread_barrier_init(&pool_start, NULL, 2);
        pthread_create(&pool, NULL, work_in_pool, &pool_start);
    }
}

/* A thread that starts inside MPI is still the program's. */
static void starts_pool_in_reduction(void)
{
    MPI_Op op;

    MPI_Op_create(start_pool, 1, &op);
    MPI_Reduce(&payload[1], payload, 1, MPI_BYTE, op, 0, WORLD);
    if (pool) {
        pthread_barrier_wait(&pool_start);
        pthread_join(pool, NULL);
    }
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(computes),
                                   CASE(sleeps),
                                   CASE(uneven),
                                   CASE(computes_between_polls),
                                   CASE(computes_between_bursts),
                                   CASE(sleeps_between_polls),
                                   THREADED_CASE(other_thread_computes),
                                   CASE(timed_wait),
                                   CASE(waits_for_child),
                                   CASE(computes_inside_reduction),
                                   CASE(holds_lock),
                                   CASE(counts_with_atomics),
                                   CASE(finishes_late),
                                   CASE(starts_late),
                                   CASE(overlaps_with_tests),
                                   CASE(cleans_up_in_finalize),
                                   CASE(waits_for_alarm),
                                   CASE(starts_pool_in_reduction)};
    const char *launched_as = getenv("PMIX_RANK");

    if (argc > 2 && strcmp(argv[1], "starts_late") == 0 && launched_as &&
        strcmp(launched_as, "1") == 0) {
        sleep_for(strtod(argv[2], NULL) / 1000);
    }
    return RUN_CASES(cases);
}
