/* Even and odd ranks exchange blocks over an intercommunicator. The blocks are
 * large enough for rendezvous. */
#include "ring.h"

enum { BLOCK = 16 * 1024, ROUNDS = 3, MANY_RANKS = 64 };

static void exchange(const ring_t *ring)
{
    int side = ring->rank % 2, remote_size;
    MPI_Comm half, inter;

    MPI_Comm_split(MPI_COMM_WORLD, side, ring->rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 0, &inter);
    MPI_Comm_remote_size(inter, &remote_size);

    unsigned char *out = buffer_create((size_t)remote_size * BLOCK);
    unsigned char *in = buffer_create((size_t)remote_size * BLOCK);
    for (int round = 0; round < (ring->size > MANY_RANKS ? 1 : ROUNDS); round++) {
        int step = ring->turn * ROUNDS + round;
        for (int i = 0; i < remote_size; i++) {
            pattern_fill(out + (size_t)i * BLOCK, BLOCK,
                         pattern_key(ring->rank, 2 * i + !side, step));
        }
        MPI_Alltoall(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, inter);
        for (int i = 0; i < remote_size; i++) {
            pattern_check(in + (size_t)i * BLOCK, BLOCK,
                          pattern_key(2 * i + !side, ring->rank, step),
                          "a block of the all-to-all");
        }
    }
    free(out);
    free(in);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
