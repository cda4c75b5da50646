/* A correct program. Rank 0 only exposes its window, so it is in MPI_Win_free
 * while its neighbour still reads. Its last replies then follow its last flush. */
#include "ring.h"

enum { SIZE = 64, READS = 20 };

static void read_late(const ring_t *ring)
{
    unsigned char exposed[SIZE], copy[SIZE];
    MPI_Win window;

    fill_for_right(ring, exposed, SIZE, 0);
    MPI_Win_create(exposed, SIZE, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; ring->rank == 1 && i < READS; i++) {
        MPI_Win_lock(MPI_LOCK_SHARED, ring->left, 0, window);
        MPI_Get(copy, SIZE, MPI_BYTE, ring->left, 0, SIZE, MPI_BYTE, window);
        MPI_Win_unlock(ring->left, window);
        check_from_left(ring, copy, SIZE, 0, "a get");
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, read_late);
}
