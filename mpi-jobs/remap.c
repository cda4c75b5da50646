/* Each window's memory is unmapped after one use, so the registration cache
 * keeps putting regions on its garbage list. */
#include "ring.h"

#include <sys/mman.h>

enum { ROUNDS = 4, SIZE = 32 * 1024 };

static void exchange(const ring_t *ring)
{
    static unsigned char data[SIZE];

    for (int round = 0; round < ROUNDS; round++) {
        void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        MPI_Win window;

        expect_equal(memory != MAP_FAILED, 1, "mmap's success");
        fill_for_right(ring, data, SIZE, round);
        MPI_Win_create(memory, SIZE, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_fence(0, window);
        MPI_Put(data, SIZE, MPI_BYTE, ring->right, 0, SIZE, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        check_from_left(ring, memory, SIZE, round, "a put");
        MPI_Win_free(&window);
        munmap(memory, SIZE);
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
