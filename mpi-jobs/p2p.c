/* Sizes on both sides of the short, copied, fragmented and rendezvous
 * protocols, each once expected and once unexpected. */
#include "ring.h"

enum { LARGEST = 512 * 1024 };

static const int sizes[] = {0, 1, 8, 92, 93, 1024, 4096, 8184, 8193, 8256, 16384, 65537, LARGEST};

static void exchange(const ring_t *ring)
{
    unsigned char *out = buffer_create(LARGEST), *in = buffer_create(LARGEST);

    for (int step = 0; step < (int)(sizeof(sizes) / sizeof(*sizes)); step++) {
        MPI_Request send;

        ring_shift(ring, out, in, sizes[step], step, step);
        fill_for_right(ring, out, sizes[step], -1 - step);
        MPI_Isend(out, sizes[step], MPI_BYTE, ring->right, step, MPI_COMM_WORLD, &send);
        MPI_Probe(ring->left, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, sizes[step], MPI_BYTE, ring->left, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        check_from_left(ring, in, sizes[step], -1 - step, "an unexpected message");
    }
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
