/* Correct programs whose main() can, or cannot, run again in one process. */
#include "cases.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { LEAK = 8 << 20, FAILING_ROUND = 9 };

static int initialised = 7, constructions;
static _Thread_local int own = 3;

__attribute__((constructor)) static void construct(void)
{
    constructions++;
}

static void exchange(void)
{
    int sent = rank, received = -1;

    MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT,
                 (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
    require(received == (rank + size - 1) % size);
}

static void say_goodbye(void)
{
    printf("goodbye from %d\n", rank);
}

static void keeps_state(void)
{
    int is_over;

    MPI_Finalized(&is_over);
    require(!is_over && initialised++ == 7 && own++ == 3 && constructions == 1 &&
            payload[LARGE / 2]++ == 0);
    printf("%ld after %.6f s\n", random(), MPI_Wtime());
    atexit(say_goodbye);
    exchange();
    MPI_Finalize();
    exit(0);
}

static void *exchange_in_thread(void *unused)
{
    exchange();
    return unused;
}

static void starts_thread(void)
{
    pthread_t thread;

    require(pthread_create(&thread, NULL, exchange_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void leaks_memory(void)
{
    require(printf("%d\n", *(volatile char *)calloc(1, LEAK)) > 0);
    exchange();
}

static void leaks_files(void)
{
    require(open("/dev/null", O_RDONLY) >= 0);
    exchange();
}

static void leaks_handles(void)
{
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    exchange();
}

/* The environment is libc's, and so outlasts a round. */
static long count_in_library(void)
{
    const char *before = getenv("ROUNDS_SO_FAR");
    long count = before ? strtol(before, NULL, 10) + 1 : 1;

    snprintf(payload, LARGE, "%ld", count);
    setenv("ROUNDS_SO_FAR", payload, 1);
    exchange();
    return count;
}

static void prints_library_state(void)
{
    printf("%ld\n", count_in_library());
}

static void fails_in_later_round(void)
{
    require(count_in_library() < FAILING_ROUND);
}

static const case_t cases[] = {
    CASE(keeps_state),   THREADED_CASE(starts_thread), CASE(leaks_memory),        CASE(leaks_files),
    CASE(leaks_handles), CASE(prints_library_state),   CASE(fails_in_later_round)};

int main(int argc, char **argv)
{
    return RUN_CASES(cases);
}
