// Each rank waits for the other inside a template. With an argument, nobody waits.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

namespace solver {
template <typename T> struct Halo {
    __attribute__((noinline)) T receive(int peer)
    {
        T value{};
        MPI_Recv(&value, sizeof(T), MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return value;
    }
};
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    solver::Halo<double>().receive(argc > 1 ? MPI_PROC_NULL : !rank);
    return MPI_Finalize();
}
