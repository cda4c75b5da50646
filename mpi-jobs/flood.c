/* Rank 0 holds all of its left neighbour's messages as unexpected ones, which
 * takes one receive descriptor each. */
#include "ring.h"

enum { MESSAGES = 2000, SIZE = 2048, LAST_TAG = 1 };

static void flood(const ring_t *ring)
{
    unsigned char data[SIZE];

    if (ring->right == 0) {
        unsigned char *all = buffer_create((size_t)MESSAGES * SIZE);
        static MPI_Request requests[MESSAGES];
        for (int i = 0; i < MESSAGES; i++) {
            fill_for_right(ring, all + (size_t)i * SIZE, SIZE, i);
            MPI_Isend(all + (size_t)i * SIZE, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Send(NULL, 0, MPI_BYTE, 0, LAST_TAG, MPI_COMM_WORLD);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        free(all);
    } else if (ring->rank == 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, ring->left, LAST_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Recv(data, SIZE, MPI_BYTE, ring->left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            check_from_left(ring, data, SIZE, i, "a message of the flood");
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, flood);
}
