/* Buffers that MPI owns for longer than a program may think, for 2 ranks. With `fixed` all are
 * correct. */
#include "cases.h"

/* A small send is complete at its first test, unless the library is slow to say so. */
static void frees_after_one_test(void)
{
    int *value = calloc(1, sizeof(*value)), is_complete;
    MPI_Request request;

    require(value != NULL);
    MPI_Isend(value, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
    MPI_Recv(&(int){0}, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(is_fixed(), &request, MPI_STATUSES_IGNORE);
    free(value); /* freed after a test */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_and_free_request(const int *value)
{
    MPI_Request request;

    MPI_Isend(value, 1, MPI_INT, 1, 0, WORLD, &request); /* freed send */
    MPI_Request_free(&request);
}

/* The standard's own example: only an answer proves that a freed send has ended. Here the wrong one
 * leaves before the message is received. */
static void exchange_for(const int *value)
{
    if (rank == 0) {
        send_and_free_request(value);
        receive_from(1, 1, WORLD);
        return;
    }
    if (!is_fixed()) {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        send_to(0, 1, 0, WORLD);
    }
    MPI_Recv(&(int){0}, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (is_fixed()) {
        send_to(0, 1, 0, WORLD);
    }
}

static void writes_after_freed_send(void)
{
    static volatile int value;

    exchange_for((const int *)&value);
    value = 1; /* store after a freed send */
}

static void frees_after_freed_send(void)
{
    int *value = calloc(1, sizeof(*value));

    exchange_for(value);
    free(value); /* free after a freed send */
    MPI_Barrier(WORLD);
}

static void returns_after_freed_send(void)
{
    int value = 0;

    exchange_for(&value);
} /* return after a freed send */

/* Correct: a collective that needs the receiver, a look at the request, and a buffered send each
 * prove the end. More buffers than stay watched are then left alone until MPI has ended. */
static void learns_of_freed_sends(void)
{
    enum { MANY = 40 };
    static int values[MANY];
    MPI_Request request;
    int is_complete = 0;

    for (int i = 0; rank == 1 && i < 3 + MANY; i++) {
        MPI_Recv(values, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (i == 0) {
            MPI_Bcast(values, 1, MPI_INT, 1, WORLD);
        }
    }
    if (rank == 1) {
        return;
    }
    send_and_free_request(values);
    MPI_Bcast(&(int){0}, 1, MPI_INT, 1, WORLD);
    values[0]++;
    MPI_Isend(values, 1, MPI_INT, 1, 0, WORLD, &request);
    while (!is_complete) {
        MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    values[0]++;
    MPI_Buffer_attach(payload, LARGE);
    MPI_Ibsend(values, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Request_free(&request);
    values[0]++;
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    for (int i = 0; i < MANY; i++) {
        send_and_free_request(&values[i]);
    }
}

/* Each of three sites sends to its own rank: one integer, a buffer that is too large for all its
 * pages to be watched, and two integers that are far apart, unless it is fixed. */
static void outgrows_the_watching(void)
{
    enum { NEAR = 8 << 20, FAR = 300 << 20 };
    MPI_Aint stride = is_fixed() ? NEAR : FAR;
    char *wide = calloc((size_t)stride + sizeof(int), 1);
    MPI_Request requests[3];
    MPI_Datatype ends;

    require(wide != NULL);
    MPI_Type_create_hvector(2, 1, stride, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Isend(wide, 1, MPI_INT, rank, 0, WORLD, &requests[0]);
    MPI_Isend(wide, LARGE / sizeof(int), MPI_INT, rank, 0, WORLD, &requests[1]);
    MPI_Isend(wide, 1, ends, rank, 0, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Recv(payload, LARGE / sizeof(int), MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&ends);
    free(wide);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(frees_after_one_test),   CASE(writes_after_freed_send),
                                   CASE(frees_after_freed_send), CASE(returns_after_freed_send),
                                   CASE(learns_of_freed_sends),  CASE(outgrows_the_watching)};

    return RUN_CASES(cases);
}
