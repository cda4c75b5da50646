/* Asks libsc three times in a row who will send to each rank. Each rank names one neighbour, which
 * changes from step to step. */
#include <sc_notify.h>

enum { STEPS = 3 };

int main(int argc, char **argv)
{
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sc_init(MPI_COMM_WORLD, 0, 0, NULL, SC_LP_ERROR);

    int *senders = SC_ALLOC(int, size);

    for (int step = 0; step < STEPS; step++) {
        int distance = step % 2 ? size - 1 : 1, receiver = (rank + distance) % size, count;

        sc_notify(&receiver, 1, senders, &count, MPI_COMM_WORLD);
        SC_CHECK_ABORT(count == 1 && *senders == (rank + size - distance) % size, "wrong senders");
    }
    SC_FREE(senders);
    sc_finalize();
    return MPI_Finalize();
}
