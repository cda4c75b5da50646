/* Writes a variable with PnetCDF, makes the header grow so that the data must move, and reads the
 * variable back. */
#include <mpi.h>
#include <pnetcdf.h>
#include <stdio.h>

enum { PART = 1000, HISTORY_BYTES = 8192, WRONG = 3 };

static void check(int status)
{
    if (status != NC_NOERR) {
        fprintf(stderr, "%s\n", ncmpi_strerror(status));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    static const char history[HISTORY_BYTES] = "grown";
    int rank, size, file, dimension, variable, values[PART];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    const MPI_Offset start = (MPI_Offset)(size - 1 - rank) * PART, count = PART;

    for (int i = 0; i < PART; i++) {
        values[i] = (int)start + i + 1;
    }
    check(ncmpi_create(MPI_COMM_WORLD, "out.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    check(ncmpi_def_dim(file, "x", (MPI_Offset)size * PART, &dimension));
    check(ncmpi_def_var(file, "values", NC_INT, 1, &dimension, &variable));
    check(ncmpi_enddef(file));
    check(ncmpi_put_vara_int_all(file, variable, &start, &count, values));
    check(ncmpi_redef(file));
    check(ncmpi_put_att_text(file, NC_GLOBAL, "history", sizeof(history), history));
    check(ncmpi_enddef(file));
    check(ncmpi_close(file));

    check(ncmpi_open(MPI_COMM_WORLD, "out.nc", NC_NOWRITE, MPI_INFO_NULL, &file));
    check(ncmpi_get_vara_int_all(file, variable, &start, &count, values));
    check(ncmpi_close(file));
    for (int i = 0; i < PART; i++) {
        if (values[i] != start + i + 1) {
            fprintf(stderr, "a value was lost\n");
            MPI_Abort(MPI_COMM_WORLD, WRONG);
        }
    }
    return MPI_Finalize();
}
