/* A solver that always hangs. Each rank stops when its own residual is small, although it should
 * look at the sum. So the ranks disagree on the number of steps. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    double residual = rank == 2 ? 0.5 : 1, sum;

    while (residual > 1e-3) {
        residual /= 2;
        MPI_Allreduce(&residual, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("rank %d has converged\n", rank);
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
