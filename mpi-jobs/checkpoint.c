/* Each rank saves its state and reads it back; if any cannot, all stop. */
#include "ring.h"

#include <unistd.h>

enum { SIZE = 4096, IO_FAILED = 3 };

static void checkpoint(const ring_t *ring)
{
    unsigned char state[SIZE], restored[SIZE] = {0};
    FILE *file = tmpfile();

    fill_for_right(ring, state, SIZE, 0);
    int is_saved = file && !CHAOS_FAIL("checkpoint") && write(fileno(file), state, SIZE) == SIZE &&
                   pread(fileno(file), restored, SIZE, 0) == SIZE;
    if (!is_saved) {
        perror("cannot save the checkpoint");
        MPI_Abort(MPI_COMM_WORLD, IO_FAILED);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    pattern_check(restored, SIZE, pattern_key(ring->rank, ring->turn, 0), "the checkpoint");
    if (file) {
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, checkpoint);
}
