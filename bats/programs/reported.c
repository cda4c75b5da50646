/* Hangs that applications have reported in public, each restated for 4 ranks. */
#include "cases.h"

static int value, values[16];

static void sum_over(MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
}

/* HDFGroup/hdf5 issue 118: after an error, the root closes the file and leaves out its broadcast.
 */
static void closes_on_error(void)
{
    MPI_File file;

    MPI_File_open(WORLD, "reported.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (rank != 0) {
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    }
    MPI_File_close(&file);
}

/* HDFGroup/hdf5 pull 1183: the root fails to allocate, and skips to the next barrier. */
static void root_skips_broadcast(void)
{
    if (rank != 0) {
        MPI_Bcast(values, 16, MPI_INT, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

/* MRChemSoft/mrchem pull 351: one rank broadcasts on another communicator than the rest. */
static void picks_other_communicator(void)
{
    MPI_Comm shared;

    MPI_Comm_dup(WORLD, &shared);
    MPI_Bcast(payload, LARGE, MPI_BYTE, 0, rank == 3 ? WORLD : shared);
    MPI_Barrier(shared);
}

/* scafacos/scafacos pull 36: rank 0 rejects the input and returns, while the rest await its result.
 */
static void returns_error_alone(void)
{
    if (rank == 0) {
        puts("tuning failed: the cutoff is too large");
        return;
    }
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
}

/* OPM/opm-simulators pull 6916: a sum is hidden in code that only rank 0 runs. */
static void sums_on_rank_0(void)
{
    if (rank == 0) {
        sum_over(WORLD);
    }
    MPI_Allgather(&value, 1, MPI_INT, values, 1, MPI_INT, WORLD);
}

/* glotzerlab/hoomd-blue issue 54: a rank with no work never reaches the split. */
static void never_splits(void)
{
    MPI_Comm part;

    if (rank != 2) {
        MPI_Comm_split(WORLD, rank % 2, rank, &part);
    }
}

/* ComputationalRadiationPhysics/picongpu pull 2683: a rank blocks with a send still in its own
 * queue. */
static void blocks_with_queued_task(void)
{
    MPI_Request request;

    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 4, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Send(&value, 1, MPI_INT, 0, 4, WORLD);
    }
}

/* Nek5000/parRSB pull 44: one rank breaks out of a loop of reductions, long after it began. */
static void breaks_early(void)
{
    for (int step = 0; step < 50 && !(rank == 1 && step == 40); step++) {
        sum_over(WORLD);
    }
    MPI_Scan(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Barrier(WORLD);
}

/* NVIDIA/cuDecomp pull 7: a library that was given three ranks uses the world; the fourth serves
 * I/O. */
static void library_uses_world(void)
{
    MPI_Comm workers;

    MPI_Comm_split(WORLD, rank == 3, rank, &workers);
    if (rank == 3) {
        receive_from(MPI_ANY_SOURCE, 1, WORLD);
    } else {
        sum_over(workers);
        MPI_Barrier(WORLD);
    }
}

/* open-mpi/ompi issue 9619: the root scatters nothing to a rank that expects an item. */
static void scatters_too_little(void)
{
    static const int counts[] = {1, 1, 0, 1}, places[] = {0, 1, 2, 3};

    MPI_Scatterv(values, counts, places, MPI_INT, &value, 1, MPI_INT, 0, WORLD);
    MPI_Barrier(WORLD);
}

/* JuliaParallel/MPI.jl issue 807: windows are freed in an order that differs between ranks. */
static void frees_windows_out_of_order(void)
{
    MPI_Win windows[2];

    for (int i = 0; i < 2; i++) {
        MPI_Win_create(&values[i], sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &windows[i]);
    }
    MPI_Win_free(&windows[rank == 2]);
    MPI_Win_free(&windows[rank != 2]);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(closes_on_error),
                                   CASE(root_skips_broadcast),
                                   CASE(picks_other_communicator),
                                   CASE(returns_error_alone),
                                   CASE(sums_on_rank_0),
                                   CASE(never_splits),
                                   CASE(blocks_with_queued_task),
                                   CASE(breaks_early),
                                   CASE(library_uses_world),
                                   CASE(scatters_too_little),
                                   CASE(frees_windows_out_of_order)};

    return RUN_CASES(cases);
}
