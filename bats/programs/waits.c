/* Hangs in each way that MPI can wait, for 4 ranks. With the argument `fixed`, each is correct. */
#include "cases.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum { MANY = 300, STOP_TAG = 9999 };

static int values[MANY];

/* Ranks 2 and 3 wait for each other, and each has a request that it does not wait for. */
static void many_requests(void)
{
    MPI_Request requests[MANY], stop;
    int word;

    MPI_Irecv(&word, 1, MPI_INT, 0, STOP_TAG, WORLD, &stop);
    for (int i = 0; rank >= 2 && i < MANY; i++) {
        MPI_Irecv(&values[i], 1, MPI_INT, rank ^ 1, i, WORLD,
                  &requests[i]); /* posts the receives */
        if (is_fixed()) {
            send_to(rank ^ 1, i, sizeof(int), WORLD);
        }
    }
    MPI_Waitall(rank >= 2 ? MANY : 0, requests, MPI_STATUSES_IGNORE);
    MPI_Bcast(values, 1, MPI_INT, 3, WORLD);
    MPI_Cancel(&stop);
    MPI_Wait(&stop, MPI_STATUS_IGNORE);
}

static void cycle_on(MPI_Comm comm)
{
    if (rank >= 2 && is_fixed()) {
        send_to(rank ^ 1, 0, 4, comm);
    }
    receive_from(rank >= 2 ? rank ^ 1 : rank + 2, 0, comm);
    if (rank >= 2) {
        send_to(rank - 2, 0, 4, comm);
    }
}

static void many_communicators(void)
{
    MPI_Comm comm = WORLD;

    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm);
    }
    cycle_on(comm);
}

static void posted_duplicate(void)
{
    MPI_Request request;
    MPI_Comm comm;

    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    cycle_on(comm);
}

static void skips_posted_collective(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};

    if (rank != 1 || is_fixed()) {
        MPI_Iallreduce(MPI_IN_PLACE, &values[0], 1, MPI_INT, MPI_MAX, WORLD, &requests[0]);
    }
    MPI_Ibarrier(WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void wrong_neighbour(void)
{
    int from = rank == 3 && !is_fixed() ? 1 : (rank + 3) % 4, to = (rank + 1) % 4, weight = 1;
    MPI_Comm ring;

    MPI_Dist_graph_create_adjacent(WORLD, 1, &from, &weight, 1, &to, &weight, MPI_INFO_NULL, 0,
                                   &ring);
    MPI_Neighbor_alltoall(&values[0], 1, MPI_INT, &values[1], 1, MPI_INT, ring);
    MPI_Barrier(WORLD);
}

static void skips_collective_write(void)
{
    MPI_File file;

    MPI_File_open(WORLD, "waits.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank != 3 || is_fixed()) {
        MPI_File_write_at_all(file, rank, payload, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

static void keeps_lock(void)
{
    MPI_Win window;

    MPI_Win_create(values, sizeof(values), sizeof(int), MPI_INFO_NULL, WORLD, &window);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
        if (is_fixed()) {
            MPI_Win_unlock(2, window);
        }
    }
    MPI_Barrier(WORLD);
    if (rank == 3) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
        MPI_Win_unlock(2, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_free(&window);
}

static void poll_with(void (*rest)(void))
{
    MPI_Request request;
    int done = 0;

    if (rank == 0) {
        send_to(1, is_fixed() ? 5 : 6, 4, WORLD);
    } else if (rank == 1) {
        MPI_Irecv(values, 1, MPI_INT, 0, 5, WORLD, &request);
        while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done) {
            rest();
        }
    }
    MPI_Barrier(WORLD);
}

static void nap(void)
{
    usleep(1000);
}

static void yield(void)
{
    sched_yield();
}

static void sleeps_between_tests(void)
{
    poll_with(nap);
}

static void yields_between_tests(void)
{
    poll_with(yield);
}

static void *beat(void *unused)
{
    for (;;) {
        usleep(100000);
    }
    return unused;
}

static void beside_heartbeat(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, beat, NULL);
    cycle_on(WORLD);
}

/* Correct, unless a late message lets the wildcard take rank 2's: it then works for ever. */
static void loops_when_late(void)
{
    MPI_Status status;

    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Recv(values, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
        for (volatile int spins = 0; status.MPI_SOURCE != 1; spins = !spins) {
        }
        receive_from(2, 0, WORLD);
    } else if (rank <= 2) {
        usleep(rank == 2 ? 150000 : 0);
        send_to(0, 0, sizeof(int), WORLD);
    }
}

/* As a runtime for coarrays waits for an event. Nobody posts it. */
static void polls_own_window(void)
{
    long *flag;
    MPI_Win window = allocate_window(1, &flag);

    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    for (unsigned pass = 1; rank == 0 && !*(volatile long *)flag; pass++) {
        MPI_Win_sync(window);
        usleep(pass);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void *poll_and_sleep(void *is_over)
{
    for (int found; !*(volatile bool *)is_over; usleep(20000)) {
        MPI_Iprobe(MPI_ANY_SOURCE, 99, WORLD, &found, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void sends_beside_poller(void)
{
    static volatile bool is_over;
    pthread_t poller;

    require(pthread_create(&poller, NULL, poll_and_sleep, (void *)&is_over) == 0);
    if (rank == 0) {
        send_to(1, 0, LARGE, WORLD);
    } else {
        receive_from(0, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    is_over = true;
    pthread_join(poller, NULL);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(polls_own_window),     THREADED_CASE(sends_beside_poller),
                                   CASE(many_requests),        CASE(many_communicators),
                                   CASE(posted_duplicate),     CASE(skips_posted_collective),
                                   CASE(wrong_neighbour),      CASE(skips_collective_write),
                                   CASE(keeps_lock),           CASE(sleeps_between_tests),
                                   CASE(yields_between_tests), CASE(beside_heartbeat),
                                   CASE(loops_when_late)};

    return RUN_CASES(cases);
}
