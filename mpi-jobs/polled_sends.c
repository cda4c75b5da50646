/* A correct program. Rank 0 makes one large send, `buffered` or `freed` at once, while its
 * other thread progresses. Rank 1 receives late, so in a plain run the send does not complete
 * while its call is still handling it. */
#include "poller.h"

#include <string.h>

enum { DATA, GO, REPLY, SIZE = 1 << 18, LATENESS_MICROSECONDS = 20000 };

static unsigned char data[SIZE];

static void send_data(const char *kind)
{
    MPI_Request request;

    if (strcmp(kind, "buffered") == 0) {
        MPI_Bsend(data, SIZE, MPI_BYTE, 1, DATA, MPI_COMM_WORLD);
    } else {
        MPI_Issend(data, SIZE, MPI_BYTE, 1, DATA, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
}

static void ask(const ring_t *ring)
{
    static char room[SIZE + MPI_BSEND_OVERHEAD];
    int reply = 0, size;
    void *detached;
    MPI_Request request;
    poller_t poller;

    fill_for_right(ring, data, SIZE, 0);
    MPI_Buffer_attach(room, sizeof(room));
    poller_start(&poller);
    send_data(ring->argument);
    poller_stop(&poller);
    MPI_Irecv(&reply, 1, MPI_INT, 1, REPLY, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 1, GO, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_equal(reply, ring->turn + 1, "the reply");
    MPI_Buffer_detach(&detached, &size);
}

static void answer(const ring_t *ring)
{
    int reply = ring->turn + 1;

    MPI_Probe(0, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(LATENESS_MICROSECONDS);
    MPI_Recv(data, SIZE, MPI_BYTE, 0, DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_from_left(ring, data, SIZE, 0, "the message");
    MPI_Recv(NULL, 0, MPI_INT, 0, GO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(LATENESS_MICROSECONDS);
    MPI_Send(&reply, 1, MPI_INT, 0, REPLY, MPI_COMM_WORLD);
}

static void exchange(const ring_t *ring)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (ring->rank == 0) {
        ask(ring);
    } else if (ring->rank == 1) {
        answer(ring);
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_MULTIPLE, exchange);
}
