/* A program with a profiling layer of its own, which hides MPI_COMM_WORLD behind a copy, and
 * counts. The layer must see the program's calls and no others. */
#include <mpi.h>

static MPI_Comm hidden;
static int sends, other_sends;

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(data, count, type, peer, tag, comm == MPI_COMM_WORLD ? hidden : comm);
}

int MPI_Ssend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    other_sends++;
    return PMPI_Ssend(data, count, type, peer, tag, comm);
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    MPI_Request request;

    PMPI_Irecv(data, count, type, peer, tag, comm == MPI_COMM_WORLD ? hidden : comm, &request);
    return PMPI_Wait(&request, status);
}

int main(int argc, char **argv)
{
    int rank, value = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &hidden);
    if (rank == 0) {
        MPI_Send(&(int){1}, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&hidden);
    MPI_Finalize();
    return sends + value != 1 || other_sends;
}
