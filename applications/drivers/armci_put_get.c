/* Puts a value with ARMCI and gets it back. ARMCI promises that the blocking calls of one process
 * to one target take effect in order. */
#include <armci.h>
#include <mpi.h>
#include <stdlib.h>

enum { ROUNDS = 10 };

int main(int argc, char **argv)
{
    int rank, size;

    MPI_Init(&argc, &argv);
    ARMCI_Init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    void **cells = calloc((size_t)size, sizeof(*cells));
    int right = (rank + 1) % size;

    ARMCI_Malloc(cells, sizeof(int));
    for (int value = 1, seen; value <= ROUNDS; value++) {
        ARMCI_Put(&value, cells[right], sizeof(value), right);
        ARMCI_Get(cells[right], &seen, sizeof(seen), right);
        if (seen != value) {
            ARMCI_Error("a get has overtaken the put before it", value);
        }
    }
    ARMCI_Barrier();
    ARMCI_Free(cells[rank]);
    free(cells);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
