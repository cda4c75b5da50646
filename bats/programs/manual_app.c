/* Stands for the reader's own program in the manual's commands. It is correct: it passes a number
 * round a ring, and rank 0 saves it in out.dat. Under the name `master` it first spawns itself, and
 * it ignores all arguments. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 3 };

static __attribute__((noinline)) int exchange(int value, int next, int previous)
{
    MPI_Request request;
    int received;

    MPI_Irecv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&value, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return received;
}

static __attribute__((noinline)) int save(int value)
{
    FILE *file = fopen("out.dat", "w");

    return file && fprintf(file, "value %d\n", value) > 0 && fclose(file) == 0 ? 0 : -1;
}

int main(int argc, char **argv)
{
    MPI_Comm relatives;
    int rank, size, value = 1;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strstr(argv[0], "master")) {
        MPI_Comm_get_parent(&relatives);
        if (relatives == MPI_COMM_NULL) {
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &relatives,
                           MPI_ERRCODES_IGNORE);
        }
        MPI_Comm_disconnect(&relatives);
    }
    for (int step = 0; step < STEPS; step++) {
        value += exchange(value, (rank + 1) % size, (rank + size - 1) % size);
    }
    if (rank == 0 && (printf("value %d\n", value) < 0 || save(value) != 0)) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
