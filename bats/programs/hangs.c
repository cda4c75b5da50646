/* Programs that hang by their own fault, except for `healthy`. */
#include "cases.h"

#include <pthread.h>
#include <signal.h>

static void healthy(void)
{
    if (rank == size - 1) {
        send_to(0, 7, LARGE, WORLD);
        send_to(0, 8, 8, WORLD);
    } else if (rank == 0) {
        receive_from(size - 1, 7, WORLD);
        receive_from(size - 1, 8, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void both_receive(void)
{
    receive_from(!rank, 0, WORLD);
}

static void both_send(void)
{
    send_to(!rank, 0, LARGE, WORLD);
}

static void synchronous_ring(void)
{
    MPI_Ssend(payload, 8, MPI_BYTE, (rank + 1) % size, 0, WORLD);
}

static void cycle_in_crowd(void)
{
    if (rank == 2 || rank == 5) {
        receive_from(7 - rank, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void mismatch(int bytes, int tag, MPI_Comm comm)
{
    if (rank == 2) {
        send_to(1, 7, bytes, WORLD);
    } else if (rank == 1) {
        receive_from(2, tag, comm);
    }
    MPI_Barrier(WORLD);
}

static void wrong_tag(void)
{
    mismatch(8, 8, WORLD);
}

static void awaits_gaps(void)
{
    MPI_Datatype alternate;

    MPI_Type_vector(4, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Recv(payload, 2, alternate, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void wrong_tag_large(void)
{
    mismatch(LARGE, 8, WORLD);
}

static void wrong_communicator(void)
{
    MPI_Comm twin;
    MPI_Comm_dup(WORLD, &twin);
    mismatch(8, 7, twin);
}

static void nobody_sends(void)
{
    if (rank == 0) {
        receive_from(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void nobody_receives(void)
{
    if (rank == 1) {
        send_to(3, 5, LARGE, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void chain(void)
{
    if (rank < 3) {
        receive_from(rank + 1, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void skips_barrier(void)
{
    if (rank != 3) {
        MPI_Barrier(WORLD);
    }
}

static void other_collective(void)
{
    if (rank == 2) {
        MPI_Bcast(payload, 8, MPI_BYTE, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

/* Ranks in it run backwards, so that they differ from world ranks. */
static MPI_Comm my_half(void)
{
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    return half;
}

static void cycle_in_half(void)
{
    MPI_Comm half = my_half();
    int local;

    MPI_Comm_rank(half, &local);
    if (rank % 2 == 1 && local < 2) {
        receive_from(!local, 0, half);
    }
    MPI_Barrier(WORLD);
}

static void skips_in_half(void)
{
    MPI_Comm half = my_half();
    if (rank != 4) {
        MPI_Barrier(half);
    }
    MPI_Barrier(WORLD);
}

static void skips_and_frees(void)
{
    MPI_Comm half = my_half(), own;

    if (rank != 4) {
        MPI_Barrier(half);
    }
    MPI_Comm_free(&half);
    MPI_Comm_dup(MPI_COMM_SELF, &own); /* may get the freed handle */
    MPI_Barrier(WORLD);
}

/* Rank 4 goes on to free more communicators than a rank remembers. */
static void skips_and_forgets(void)
{
    MPI_Comm half = my_half(), own;

    if (rank != 4) {
        MPI_Barrier(half);
    }
    MPI_Comm_free(&half);
    for (int i = 0; i < 100; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_free(&own);
    }
    MPI_Barrier(WORLD);
}

static void frees_before_sending(void)
{
    MPI_Comm half = my_half();

    if (rank == 0) {
        receive_from(0, 0, half);
    }
    MPI_Comm_free(&half);
}

static void cycle_across_halves(void)
{
    MPI_Comm inter;
    MPI_Intercomm_create(my_half(), 0, WORLD, rank % 2 ? size - 2 : size - 1, 0, &inter);
    if (rank < 2) {
        receive_from(size / 2 - 1, 0, inter);
    }
    MPI_Barrier(WORLD);
}

static void barriers_out_of_order(void)
{
    MPI_Comm comms[2];
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Barrier(comms[rank]);
    MPI_Barrier(comms[!rank]);
}

static void finalizes_early(void)
{
    if (rank != 2) {
        receive_from(2, 0, WORLD);
    }
}

static void lock_cycle(void)
{
    long *memory;
    MPI_Win window = allocate_window(1, &memory);

    if (rank < 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    }
    MPI_Barrier(WORLD);
    if (rank < 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, !rank, 0, window);
    }
    MPI_Barrier(WORLD);
}

static void lock_held_in_barrier(void)
{
    long *memory;
    MPI_Win window = allocate_window(1, &memory);

    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    }
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window);
    }
    MPI_Barrier(WORLD);
}

static void spins_on_atomic(void)
{
    long *memory, one = 1, zero = 0, old = 0;
    MPI_Win window = allocate_window(1, &memory);

    MPI_Win_lock_all(0, window);
    while (rank == 1 && old == 0) {
        MPI_Compare_and_swap(&zero, &one, &old, MPI_LONG, 0, 0, window);
        MPI_Win_flush(0, window);
    }
    MPI_Barrier(WORLD);
}

static void skips_fence(void)
{
    long *memory;
    MPI_Win window = allocate_window(1, &memory);

    MPI_Win_fence(0, window);
    if (rank != 1) {
        MPI_Win_fence(0, window);
    }
    MPI_Barrier(WORLD);
}

static void test_loop(void)
{
    MPI_Request request;
    int done = rank != 1;

    MPI_Irecv(payload, 8, MPI_BYTE, done ? MPI_PROC_NULL : 0, 3, WORLD, &request);
    while (!done) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

static void iprobe_loop(void)
{
    for (int found = 0; rank < 2 && !found;) {
        MPI_Iprobe(!rank, 3, WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

static void one_of_many_requests(void)
{
    MPI_Request requests[8];

    for (int i = 0; i < 8; i++) {
        MPI_Irecv(payload + i, 1, MPI_BYTE, (rank + size - 1) % size, i, WORLD, &requests[i]);
        if (rank != 0 || i != 6) {
            send_to((rank + 1) % size, i, 1, WORLD);
        }
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
}

static void *receive_in_thread(void *unused)
{
    receive_from(!rank, 0, WORLD);
    return unused;
}

static void threads_receive(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, receive_in_thread, NULL);
    }
    pthread_join(threads[0], NULL);
}

static void own_mutex(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 1 + (rank == 2); i++) {
        pthread_mutex_lock(&mutex);
    }
    MPI_Barrier(WORLD);
}

static void stops_itself(void)
{
    if (rank == 1) {
        raise(SIGSTOP);
    }
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        CASE(healthy),           CASE(both_receive),         CASE(both_send),
        CASE(synchronous_ring),  CASE(cycle_in_crowd),       CASE(wrong_tag),
        CASE(awaits_gaps),       CASE(wrong_tag_large),      CASE(wrong_communicator),
        CASE(nobody_sends),      CASE(nobody_receives),      CASE(chain),
        CASE(skips_barrier),     CASE(other_collective),     CASE(cycle_in_half),
        CASE(skips_in_half),     CASE(cycle_across_halves),  CASE(barriers_out_of_order),
        CASE(finalizes_early),   CASE(lock_cycle),           CASE(lock_held_in_barrier),
        CASE(spins_on_atomic),   CASE(skips_fence),          CASE(test_loop),
        CASE(iprobe_loop),       CASE(one_of_many_requests), THREADED_CASE(threads_receive),
        CASE(own_mutex),         CASE(stops_itself),         CASE(skips_and_frees),
        CASE(skips_and_forgets), CASE(frees_before_sending)};
    return RUN_CASES(cases);
}
