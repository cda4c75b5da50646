/* Each rank sends its edge to the next one, and then receives its halo. That works only while MPI
 * buffers the send. Build it with -DFIXED for the correct form. */
#include <mpi.h>

enum { CELLS = 16, TAG = 3 };

static void exchange(const double *edge, double *halo, int next, int previous)
{
#ifndef FIXED
    MPI_Send(edge, CELLS, MPI_DOUBLE, next, TAG, MPI_COMM_WORLD);
    MPI_Recv(halo, CELLS, MPI_DOUBLE, previous, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#else
    MPI_Sendrecv(edge, CELLS, MPI_DOUBLE, next, TAG, halo, CELLS, MPI_DOUBLE, previous, TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
}

int main(int argc, char **argv)
{
    double edge[CELLS] = {0}, halo[CELLS];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    exchange(edge, halo, (rank + 1) % size, (rank + size - 1) % size);
    return MPI_Finalize();
}
