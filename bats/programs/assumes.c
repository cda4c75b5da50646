/* Programs for 3 ranks that rest on what this MPI happens to do, or do what the standard forbids
 * and get away with it. With the argument `fixed`, each is correct. A test finds a line by its
 * comment. */
#include "cases.h"

#include <pthread.h>
#include <unistd.h>

static int values[8];

static void sends_first(void)
{
    if (rank == 1 && is_fixed()) {
        receive_from(0, 0, WORLD);
    }
    if (rank < 2) {
        MPI_Send(values, 8 * sizeof(int), MPI_BYTE, !rank, 0, WORLD); /* needs buffering */
    }
    if (rank == 0 || (rank == 1 && !is_fixed())) {
        receive_from(!rank, 0, WORLD);
    }
}

static void broadcasts_first(void)
{
    if (rank == 1 && !is_fixed()) {
        receive_from(0, 0, WORLD);
    }
    MPI_Bcast(values, 1, MPI_INT, 0, WORLD); /* must not synchronise */
    if (rank == 0) {
        send_to(1, 0, 4, WORLD);
    } else if (rank == 1 && is_fixed()) {
        receive_from(0, 0, WORLD);
    }
}

static void broadcasts_nothing(void)
{
    if (rank == 1) {
        receive_from(0, 0, WORLD);
    }
    MPI_Bcast(values, 0, MPI_INT, 0, WORLD);
    if (rank == 0) {
        send_to(1, 0, 4, WORLD);
    }
    MPI_Barrier(WORLD);
}

/* The type has gaps, and the message is shorter than the buffer: both must stay as they were. */
static void reads_before_wait(void)
{
    int cells[6] = {0, 1, 0, 3, 4, 5};
    MPI_Datatype even;
    MPI_Request request;

    MPI_Type_vector(3, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&even);
    if (rank == 0) {
        MPI_Send((int[]){7, 8}, 2, MPI_INT, 1, 0, WORLD);
        send_to(1, 1, 0, WORLD);
    } else if (rank == 1) {
        MPI_Irecv(cells, 1, even, 0, 0, WORLD, &request); /* read too early */
        MPI_Type_free(&even);
        receive_from(0, 1, WORLD);
        require(is_fixed() || *(volatile int *)cells == 7);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require(memcmp(cells, (int[]){7, 1, 8, 3, 4, 5}, sizeof(cells)) == 0);
    }
}

static void flushes_locally(void)
{
    long *cell, one = 1, seen;
    MPI_Win window = allocate_window(1, &cell);

    MPI_Win_lock_all(0, window);
    if (rank == 1) {
        MPI_Put(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window); /* not flushed */
        (is_fixed() ? MPI_Win_flush : MPI_Win_flush_local)(0, window);
        send_to(2, 0, 0, WORLD);
    } else if (rank == 2) {
        receive_from(1, 0, WORLD);
        MPI_Get(&seen, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
        MPI_Win_flush(0, window);
        require(seen == 1);
    }
    MPI_Barrier(WORLD);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void trusts_completion_order(void)
{
    MPI_Request requests[2];
    int index;

    if (rank == 1) {
        send_to(0, 0, 4, WORLD);
        send_to(0, 1, 4, WORLD);
    } else if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, 1, 0, WORLD, &requests[0]); /* may complete second */
        MPI_Irecv(&values[1], 1, MPI_INT, 1, 1, WORLD, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        require(is_fixed() || index == 0);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void probes_once(void)
{
    MPI_Request request;
    int found;

    if (rank == 0) {
        MPI_Isend(values, sizeof(int), MPI_BYTE, 1, 0, WORLD, &request);
        send_to(1, 1, 4, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
        receive_from(0, is_fixed() ? 0 : 1, WORLD);
        do {
            MPI_Iprobe(0, is_fixed(), WORLD, &found, MPI_STATUS_IGNORE); /* may miss */
        } while (is_fixed() && !found);
        require(found);
        receive_from(0, is_fixed(), WORLD);
    }
}

/* Rank 2 is far behind, by more than any drawn delay. It only prints its answer.
 */
static void weighs_by_arrival(void)
{
    int answer = 0;

    if (rank > 0) {
        usleep(rank == 2 ? 200000 : 0);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    }
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Recv(values, 1, MPI_INT, is_fixed() ? i : MPI_ANY_SOURCE, 0, WORLD,
                 MPI_STATUS_IGNORE); /* any sender */
        answer = 10 * answer + values[0];
    }

    double start = MPI_Wtime();
    MPI_Barrier(WORLD);
    printf("rank %d: answer %d, pid %d, %.1f s\n", rank, answer, getpid(), MPI_Wtime() - start);
}

static void leaves_together(void)
{
    long *cell;
    MPI_Win window;
    MPI_Aint bytes;
    int unit;

    MPI_Win_allocate_shared(rank ? 0 : sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, &cell,
                            &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &cell);
    if (rank == 0) {
        *cell = 1;
    }
    MPI_Barrier(WORLD); /* left late */
    require(*(volatile long *)cell == 1);
    usleep(200000);
    if (is_fixed()) {
        MPI_Barrier(WORLD);
    }
    if (rank == 0) {
        *cell = 2;
    }
    MPI_Win_free(&window);
}

static void refills_send_buffer(void)
{
    MPI_Request requests[2];

    for (int i = 0; rank == 0 && i < 2; i++) {
        int *buffer = &values[is_fixed() ? i : 0];

        *buffer = i;
        MPI_Isend(buffer, sizeof(int), MPI_BYTE, i + 1, 0, WORLD, &requests[i]); /* refilled */
    }
    MPI_Waitall(rank == 0 ? 2 : 0, requests, MPI_STATUSES_IGNORE);
    if (rank > 0) {
        receive_from(0, 0, WORLD);
    }
}

static void shares_receive_buffer(void)
{
    MPI_Request requests[2];

    for (int i = 0; rank == 0 && i < 2; i++) {
        MPI_Irecv(&values[is_fixed() ? 2 * i : i], 2 * sizeof(int), MPI_BYTE, i + 1, 0, WORLD,
                  &requests[i]); /* overlaps */
    }
    MPI_Waitall(rank == 0 ? 2 : 0, requests, MPI_STATUSES_IGNORE);
    if (rank > 0) {
        send_to(0, 0, 8, WORLD);
    }
}

static void writes_receive_buffer(void)
{
    MPI_Request request;

    MPI_Irecv(values, 2, MPI_INT, rank, 0, WORLD, &request); /* written to */
    *(volatile int *)&values[is_fixed() ? 2 : 1] = 1;
    send_to(rank, 0, 4, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void puts_to_one_place(void)
{
    long *cell, own = rank;
    MPI_Win window = allocate_window(3, &cell);

    MPI_Win_fence(0, window);
    MPI_Put(&own, 1, MPI_LONG, 0, is_fixed() ? rank : 0, 1, MPI_LONG, window); /* conflicts */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void reduces_differently(void)
{
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, rank == 2 && !is_fixed() ? MPI_MAX : MPI_SUM,
                  WORLD); /* other operation */
}

static void forgets_request(void)
{
    MPI_Request request;

    MPI_Isend(values, 1, MPI_INT, rank, 0, WORLD, &request); /* never completed */
    MPI_Recv(payload, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (is_fixed()) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void forgets_message(void)
{
    if (rank == 0) {
        send_to(1, 42, 4, WORLD);
    } else if (rank == 1 && is_fixed()) {
        receive_from(0, 42, WORLD);
    }
}

static void *synchronise(void *comm)
{
    MPI_Barrier(*(MPI_Comm *)comm); /* two at once */
    return NULL;
}

static void threads_share_communicator(void)
{
    MPI_Comm comms[2] = {WORLD, WORLD};
    pthread_t threads[2];

    if (is_fixed()) {
        MPI_Comm_dup(WORLD, &comms[1]);
    }
    for (int i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, synchronise, &comms[i]);
        usleep(200000);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
    }
}

/* Correct: requests that are persistent, cancelled, freed while active, or only looked at. */
static void uses_requests_oddly(void)
{
    MPI_Request persistent, cancelled, freed;
    int done = 0;

    MPI_Recv_init(&values[0], 1, MPI_INT, rank, 0, WORLD, &persistent);
    for (int round = 1; round <= 3; round++) {
        MPI_Start(&persistent);
        MPI_Send(&round, 1, MPI_INT, rank, 0, WORLD);
        for (done = 0; !done;) {
            MPI_Request_get_status(persistent, &done, MPI_STATUS_IGNORE);
        }
        require(values[0] == round);
        MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&persistent);
    MPI_Irecv(&values[0], 1, MPI_INT, rank, 1, WORLD, &cancelled);
    MPI_Cancel(&cancelled);
    MPI_Wait(&cancelled, MPI_STATUS_IGNORE);
    MPI_Irecv(&values[1], 1, MPI_INT, rank, 2, WORLD, &freed);
    MPI_Request_free(&freed);
    MPI_Ssend(&size, 1, MPI_INT, rank, 2, WORLD);
    require(values[0] == 3 && values[1] == size);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(sends_first),
                                   CASE(broadcasts_first),
                                   CASE(broadcasts_nothing),
                                   CASE(reads_before_wait),
                                   CASE(flushes_locally),
                                   CASE(trusts_completion_order),
                                   CASE(probes_once),
                                   CASE(weighs_by_arrival),
                                   CASE(leaves_together),
                                   CASE(refills_send_buffer),
                                   CASE(shares_receive_buffer),
                                   CASE(writes_receive_buffer),
                                   CASE(puts_to_one_place),
                                   CASE(reduces_differently),
                                   CASE(forgets_request),
                                   CASE(forgets_message),
                                   THREADED_CASE(threads_share_communicator),
                                   CASE(uses_requests_oddly)};

    return RUN_CASES(cases);
}
