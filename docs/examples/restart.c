/* Sums over some steps, saves a checkpoint after each, and resumes from it if it is there. The
 * checkpoint is overwritten in place. Build it with -DFIXED to rename a whole one into place. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 4 };

typedef struct {
    long step, total;
} state_t;

#ifndef FIXED
#define WRITTEN "checkpoint"
#else
#define WRITTEN "checkpoint.new"
#endif

static void require(int holds)
{
    if (!holds) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void save(const state_t *state, const char *path)
{
    FILE *file = fopen(path, "w");

    require(file != NULL);
    require(fwrite(state, sizeof(*state), 1, file) == 1);
    require(fclose(file) == 0);
}

static void load(state_t *state)
{
    FILE *file = fopen("checkpoint", "r");

    if (file) {
        require(fread(state, sizeof(*state), 1, file) == 1);
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    state_t state = {0};
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        load(&state);
    }
    MPI_Bcast(&state, 2, MPI_LONG, 0, MPI_COMM_WORLD);
    while (state.step < STEPS) {
        long part = state.step++ + rank, sum;

        MPI_Allreduce(&part, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        state.total += sum;
        if (rank == 0) {
            save(&state, WRITTEN);
            require(rename(WRITTEN, "checkpoint") == 0);
        }
    }
    if (rank == 0) {
        save(&state, "result");
    }
    return MPI_Finalize();
}
