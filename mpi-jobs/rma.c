/* Puts and gets, each flushed, on the program's own memory. UCX then emulates
 * them with messages, so a flush needs the target to progress. */
#include "ring.h"

enum { LARGEST = 64 * 1024 };

static void exchange(const ring_t *ring)
{
    unsigned char *exposed = buffer_create(LARGEST), *data = buffer_create(LARGEST);
    MPI_Win window;

    MPI_Win_create(exposed, LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    for (int size = 16; size <= LARGEST; size *= 16) {
        fill_for_right(ring, data, size, size);
        MPI_Put(data, size, MPI_BYTE, ring->right, 0, size, MPI_BYTE, window);
        MPI_Win_flush(ring->right, window);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(window);
        check_from_left(ring, exposed, size, size, "a put");

        memset(data, 0, (size_t)size);
        MPI_Get(data, size, MPI_BYTE, ring->right, 0, size, MPI_BYTE, window);
        MPI_Win_flush(ring->right, window);
        pattern_check(data, (size_t)size, pattern_key(ring->rank, ring->turn, size), "a get");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(exposed);
    free(data);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
