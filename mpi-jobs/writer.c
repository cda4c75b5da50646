/* Each rank adds to its state in steps, and after each saves it by renaming a file into place. A
 * job that is started again goes on from the latest step that all ranks have saved. */
#include "pattern.h"

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STEPS = 4, SIZE = 20000, IO_FAILED = 3 };

static int rank;

/* The files go with those of the run, which all hosts share. */
static const char *folder(void)
{
    const char *given = getenv("CHAOS_JOB_FILES");

    return given ? given : ".";
}

static void name_file(char path[PATH_MAX], int step, const char *suffix)
{

    snprintf(path, PATH_MAX, "%s/state-%d-%d%s", folder(), rank, step, suffix);
}

static void save(const unsigned char *state, int step)
{
    char draft[PATH_MAX], path[PATH_MAX];

    name_file(draft, step, ".draft");
    name_file(path, step, "");

    FILE *file = fopen(draft, "wb");
    bool is_written = file && fwrite(state, 1, SIZE, file) == SIZE && fflush(file) == 0 &&
                      fsync(fileno(file)) == 0;
    if (!file || fclose(file) != 0 || !is_written || rename(draft, path) != 0) {
        perror("cannot save the state");
        MPI_Abort(MPI_COMM_WORLD, IO_FAILED);
    }
}

static int latest_step(void)
{
    char path[PATH_MAX];
    int step = 0;

    while (name_file(path, step + 1, ""), access(path, F_OK) == 0) {
        step++;
    }
    MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return step;
}

static void check(unsigned char *state, int step)
{
    char path[PATH_MAX];

    name_file(path, step, "");

    FILE *file = fopen(path, "rb");
    expect_equal(file ? (long long)fread(state, 1, SIZE, file) : 0, SIZE,
                 "the size of a saved state");
    pattern_check(state, SIZE, pattern_key(rank, 0, step), "a saved state");
    if (file) {
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    static unsigned char state[SIZE];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mkdir(folder(), 0700);
    for (int step = latest_step() + 1; step <= STEPS; step++) {
        pattern_fill(state, SIZE, pattern_key(rank, 0, step));
        save(state, step);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int step = 1; step <= STEPS; step++) {
        check(state, step);
    }
    return MPI_Finalize();
}
