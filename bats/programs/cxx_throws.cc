// An error handler throws through MPI, and the program carries on.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

static void raise_error(MPI_Comm *, int *code, ...) { throw *code; }

int main(int argc, char **argv)
{
    MPI_Errhandler handler;
    int rank, size, other = -1, caught = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Recv(&other, 1, MPI_INT, size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } catch (int) {
        caught++;
    }
    MPI_Sendrecv(&rank, 1, MPI_INT, rank ^ 1, 0, &other, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Finalize();
    return caught != 1 || other != (rank ^ 1);
}
