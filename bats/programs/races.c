/* Timing bugs that plain runs do not show, for 3 ranks. With the argument
 * `fixed`, each case is correct. */
#include "cases.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { ROUNDS = 20, FIRST, RELAY, SECOND, MARGIN_MICROSECONDS = 8000 };

static void reuses_send_buffer(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int value = round;
        MPI_Request request;
        if (rank == 0) {
            MPI_Isend(&value, 1, MPI_INT, 1, 0, WORLD, &request);
            if (is_fixed()) {
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
            *(volatile int *)&value = -1;
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else if (rank == 1) {
            MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
            require(value == round);
        }
    }
}

static void tests_only_once(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        int done = 0;
        if (rank == 0) {
            MPI_Isend(payload, 8, MPI_BYTE, 1, 0, WORLD, &request);
            do {
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            } while (!done && is_fixed());
            require(done);
        } else if (rank == 1) {
            receive_from(0, 0, WORLD);
        }
    }
}

/* Rank 0 writes to rank 2, then has rank 1 write to it too. */
static void triangle(void (*at_rank_2)(void))
{
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0) {
            send_to(2, FIRST, 8, WORLD);
            send_to(1, RELAY, 8, WORLD);
        } else if (rank == 1) {
            receive_from(0, RELAY, WORLD);
            send_to(2, SECOND, 8, WORLD);
        } else if (rank == 2) {
            at_rank_2();
        }
        MPI_Barrier(WORLD);
    }
}

static void take_by_wildcard(void)
{
    for (int source = 0; source < 2; source++) {
        MPI_Status status;
        MPI_Recv(payload, 8, MPI_BYTE, is_fixed() ? source : MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 &status);
        require(status.MPI_SOURCE == source);
    }
}

static void trusts_wildcard_order(void)
{
    triangle(take_by_wildcard);
}

static void cancel_what_is_left(void)
{
    MPI_Request request;
    MPI_Status status;
    int was_cancelled;
    char first[8];

    MPI_Irecv(first, 8, MPI_BYTE, 0, FIRST, WORLD, &request);
    receive_from(1, SECOND, WORLD);
    if (!is_fixed()) {
        MPI_Cancel(&request);
    }
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &was_cancelled);
    require(!was_cancelled);
}

static void cancels_too_soon(void)
{
    triangle(cancel_what_is_left);
}

static void in_epoch(void (*step)(MPI_Win window, long *memory, long round))
{
    long *memory;
    MPI_Win window = allocate_window(1, &memory);

    MPI_Win_lock_all(0, window);
    for (long round = 1; round <= ROUNDS; round++) {
        step(window, memory, round);
        MPI_Win_flush_all(window);
        MPI_Barrier(WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void put_and_tell(MPI_Win window, long *memory, long round)
{
    static long value;
    if (rank == 0) {
        value = round;
        MPI_Put(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
        if (is_fixed()) {
            MPI_Win_flush(1, window);
        }
        send_to(1, 0, 0, WORLD);
    } else if (rank == 1) {
        receive_from(0, 0, WORLD);
        MPI_Win_sync(window);
        require(*(volatile long *)memory == round);
    }
}

static void notifies_before_flush(void)
{
    in_epoch(put_and_tell);
}

static void get_and_use(MPI_Win window, long *memory, long round)
{
    static long value;
    *memory = round;
    MPI_Win_sync(window);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Get(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
        if (is_fixed()) {
            MPI_Win_flush(1, window);
        }
        require(*(volatile long *)&value == round);
    }
}

static void reads_before_flush(void)
{
    in_epoch(get_and_use);
}

static void put_and_reuse(MPI_Win window, long *memory, long round)
{
    static long value;
    if (rank == 0) {
        value = round;
        MPI_Put(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
        if (is_fixed()) {
            MPI_Win_flush_local(1, window);
        }
        *(volatile long *)&value = -1;
        MPI_Win_flush(1, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    require(rank != 1 || *(volatile long *)memory == round);
}

static void reuses_put_buffer(void)
{
    in_epoch(put_and_reuse);
}

static atomic_bool is_expected;

static void *take_reply(void *unused)
{
    char reply[8];
    MPI_Recv(reply, 8, MPI_BYTE, 1, SECOND, WORLD, MPI_STATUS_IGNORE);
    require(atomic_exchange(&is_expected, false));
    return unused;
}

/* The request is noted only after it is sent, so the reply can come first. */
static void notes_request_late(void)
{
    for (int round = 0; round < ROUNDS / 4; round++) {
        pthread_t thread;
        if (rank == 0) {
            pthread_create(&thread, NULL, take_reply, NULL);
            is_expected = is_fixed();
            send_to(1, FIRST, 8, WORLD);
            if (!is_fixed()) {
                is_expected = true;
            }
            pthread_join(thread, NULL);
        } else if (rank == 1) {
            receive_from(0, FIRST, WORLD);
            usleep(MARGIN_MICROSECONDS);
            send_to(0, SECOND, 8, WORLD);
        }
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(reuses_send_buffer),    CASE(tests_only_once),
                                   CASE(trusts_wildcard_order), CASE(cancels_too_soon),
                                   CASE(notifies_before_flush), CASE(reads_before_flush),
                                   CASE(reuses_put_buffer),     THREADED_CASE(notes_request_late)};
    return RUN_CASES(cases);
}
