// A correct program with static objects that own memory.
#define OMPI_SKIP_MPICXX
#include <iostream>
#include <mpi.h>
#include <vector>

static std::vector<int> values(2, 1);

int main(int argc, char **argv)
{
    static std::vector<int> sums;

    MPI_Init(&argc, &argv);
    values.resize(values.size() + 1000, 1);
    sums.resize(sums.size() + values.size());
    MPI_Allreduce(values.data(), sums.data(), int(values.size()), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    std::cout << sums.size() << ' ' << sums.back() << '\n';
    return MPI_Finalize();
}
