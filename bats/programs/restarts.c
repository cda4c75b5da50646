/* Programs that meet a failure which passes. With `fixed`, each copes with it. */
#include "cases.h"

#include <unistd.h>

enum { STEPS = 3, WRITE_FAILED = 3 };

static bool write_number(const char *path, long number)
{
    FILE *file = fopen(path, "w");
    bool is_written = file && fprintf(file, "%ld\n", number) > 0; /* writes */

    return file && fclose(file) == 0 && is_written;
}

/* A file that holds no number is a torn checkpoint. */
static long read_number(const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "r");

    require(!file || (fgets(line, sizeof(line), file) && strchr(line, '\n') &&
                      fclose(file) == 0)); /* torn */
    return strtol(line, NULL, 10);
}

/* Rank 0 saves the step and the sum as one number. */
static void checkpoints(void)
{
    long state = rank == 0 ? read_number("state") : 0;

    MPI_Bcast(&state, 1, MPI_LONG, 0, WORLD);
    while (state % 10 < STEPS) {
        long sum = rank + state % 10;

        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, WORLD);
        state += 10 * sum + 1;
        if (rank == 0 && (!write_number(is_fixed() ? "state.new" : "state", state) ||
                          (is_fixed() && rename("state.new", "state") != 0))) {
            MPI_Abort(WORLD, WRITE_FAILED);
        }
    }
    if (rank == 0 && !write_number("out.dat", state)) {
        MPI_Abort(WORLD, WRITE_FAILED);
    }
}

static void ignores_full_disk(void)
{
    if (rank == 0 && !write_number("out.dat", 42) && is_fixed()) {
        MPI_Abort(WORLD, WRITE_FAILED);
    }
}

/* With `fixed` it tries again; otherwise the default handler ends the job. */
static void handles_errors(void)
{
    if (is_fixed()) {
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    }
    while (MPI_Barrier(WORLD) != MPI_SUCCESS) {
        puts("trying again");
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(checkpoints), CASE(ignores_full_disk),
                                   CASE(handles_errors)};

    return RUN_CASES(cases);
}
