/* Each buffer is unmapped after one use, so the registration cache keeps
 * putting regions on its garbage list. */
#include "ring.h"

#include <sys/mman.h>

enum { ROUNDS = 6, SIZE = 128 * 1024 };

static void exchange(const ring_t *ring)
{
    for (int round = 0; round < ROUNDS; round++) {
        unsigned char *memory = mmap(NULL, 2 * (size_t)SIZE, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        expect_equal(memory != MAP_FAILED, 1, "mmap's success");
        ring_shift(ring, memory, memory + SIZE, SIZE, round, 0);
        munmap(memory, 2 * (size_t)SIZE);
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
