/* A correct program. Rank 0 replaces a block of its neighbour's window and must
 * get back what was there. osc/ucx in Open MPI 4 issues the get and the put with
 * nothing between them, so a get reply that is held up reads the new bytes. */
#include "ring.h"

enum { SIZE = 64, SWAPS = 50 };

static void swap_blocks(const ring_t *ring)
{
    unsigned char exposed[SIZE], fresh[SIZE], old[SIZE];
    MPI_Win window;

    pattern_fill(exposed, SIZE, pattern_key(0, ring->turn, 0));
    MPI_Win_create(exposed, SIZE, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int step = 1; ring->rank == 0 && step <= SWAPS; step++) {
        fill_for_right(ring, fresh, SIZE, step);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, ring->right, 0, window);
        MPI_Get_accumulate(fresh, SIZE, MPI_BYTE, old, SIZE, MPI_BYTE, ring->right, 0, SIZE,
                           MPI_BYTE, MPI_REPLACE, window);
        MPI_Win_unlock(ring->right, window);
        pattern_check(old, SIZE, pattern_key(0, ring->turn, step - 1),
                      "the block that was swapped out");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, swap_blocks);
}
