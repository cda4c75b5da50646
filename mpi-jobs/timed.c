/* Ranks sum their work in steps, and report whenever the slowest one's clock says that it is time.
 */
#include "pattern.h"

#include <mpi.h>

enum { STEPS = 20, REPORT_SECONDS = 600 };

int main(int argc, char **argv)
{
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    double last = MPI_Wtime();
    for (int step = 1; step <= STEPS; step++) {
        double elapsed = MPI_Wtime() - last;
        int work = step;

        MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (elapsed > REPORT_SECONDS || step == STEPS) {
            MPI_Allreduce(MPI_IN_PLACE, &work, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            expect_equal(work, (long long)step * size, "the sum");
            last = MPI_Wtime();
        }
    }
    return MPI_Finalize();
}
