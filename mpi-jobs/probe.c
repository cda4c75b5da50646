/* Rank 0 takes every other rank's messages through wildcards and each kind of
 * probe. Messages from one rank must come in the order of sending. */
#include "ring.h"

enum { MESSAGES = 16, LARGE = 30000 };

static int size_of(int number)
{
    return number % 3 == 0 ? LARGE : 16 + number;
}

static void receive_any(int method, unsigned char *in, MPI_Status *status)
{
    MPI_Message message;
    MPI_Request request;
    int found = 0;

    if (method == 0) {
        MPI_Recv(in, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status);
    } else if (method == 1) {
        while (!found) {
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, status);
        }
        MPI_Recv(in, LARGE, MPI_BYTE, status->MPI_SOURCE, status->MPI_TAG, MPI_COMM_WORLD, status);
    } else if (method == 2) {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, status);
        MPI_Mrecv(in, LARGE, MPI_BYTE, &message, status);
    } else {
        while (!found) {
            MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, status);
        }
        MPI_Imrecv(in, LARGE, MPI_BYTE, &message, &request);
        MPI_Wait(&request, status);
    }
}

static void gather(const ring_t *ring)
{
    unsigned char *data = buffer_create(LARGE);
    int *next = (int *)buffer_create((size_t)ring->size * sizeof(int));

    for (int number = 0; ring->rank > 0 && number < MESSAGES; number++) {
        fill_for_right(ring, data, size_of(number), number);
        MPI_Request request; /* a blocking send would stay eager at these sizes */
        MPI_Isend(data, size_of(number), MPI_BYTE, 0, number, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; ring->rank == 0 && i < (ring->size - 1) * MESSAGES; i++) {
        MPI_Status status;
        int size;

        receive_any(i % 4, data, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        expect_equal(status.MPI_TAG, next[status.MPI_SOURCE]++,
                     "the number of a rank's next message");
        expect_equal(size, size_of(status.MPI_TAG), "a message's length");
        pattern_check(data, (size_t)size,
                      pattern_key(status.MPI_SOURCE, ring->turn, status.MPI_TAG), "a message");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    free(next);
    free(data);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, gather);
}
