/* A correct program of its own, since the mere name of this call changes how MPICH is started. */
#include "bats/programs/cases.h"

static void reads_neighbour(void)
{
    MPI_Comm host;
    MPI_Win window;
    MPI_Aint bytes;
    int members, unit, *own, *other;

    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &members);
    require(members == size);
    MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &own, &window);
    MPI_Win_shared_query(window, rank ^ 1, &bytes, &unit, &other);
    MPI_Win_fence(0, window);
    *own = rank + 1;
    MPI_Win_fence(0, window);
    require(*other == (rank ^ 1) + 1);
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
}

static void sends_first(void)
{
    MPI_Ssend(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(reads_neighbour), CASE(sends_first)};

    return RUN_CASES(cases);
}
