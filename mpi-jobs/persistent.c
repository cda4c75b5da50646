/* Persistent requests, made, started many times and freed. With the argument
 * `handles`, each also gets a Fortran handle, as in any Fortran program. */
#include "ring.h"

enum { STARTS = 6, LARGE = 40000 };

static void exchange(const ring_t *ring)
{
    unsigned char *out = buffer_create(LARGE), *in = buffer_create(LARGE);

    for (int size = 4; size <= LARGE; size *= 100) {
        MPI_Request requests[2];

        MPI_Recv_init(in, size, MPI_BYTE, ring->left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Send_init(out, size, MPI_BYTE, ring->right, 0, MPI_COMM_WORLD, &requests[1]);
        if (strcmp(ring->argument, "handles") == 0) {
            (void)MPI_Request_c2f(requests[0]);
        }
        for (int start = 0; start < STARTS; start++) {
            fill_for_right(ring, out, size, size + start);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            check_from_left(ring, in, size, size + start, "a persistent receive");
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
