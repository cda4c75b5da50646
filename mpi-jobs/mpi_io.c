/* Each rank writes its block of one file with MPI-IO, and then reads its neighbour's. */
#include "pattern.h"

#include <limits.h>
#include <mpi.h>
#include <sys/stat.h>

enum { SIZE = 4096, STEPS = 2 };

int main(int argc, char **argv)
{
    static unsigned char block[SIZE];
    const char *folder = getenv("CHAOS_JOB_FILES");
    char path[PATH_MAX];
    int rank, size;
    MPI_File file;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    mkdir(folder ? folder : ".", 0700);
    snprintf(path, sizeof(path), "%s/blocks", folder ? folder : ".");
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    for (int step = 0; step < STEPS; step++) {
        MPI_Offset first = (MPI_Offset)step * size;
        int next = (rank + 1) % size;

        pattern_fill(block, SIZE, pattern_key(rank, 0, step));
        (step ? MPI_File_write_at_all : MPI_File_write_at)(file, (first + rank) * SIZE, block, SIZE,
                                                           MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_sync(file);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_sync(file);
        MPI_File_read_at(file, (first + next) * SIZE, block, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
        pattern_check(block, SIZE, pattern_key(next, 0, step), "a block of the file");
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
