/* Prints the nanoseconds of one call of a function, at which a place can be set. */
#include <mpi.h>
#include <stdio.h>

enum { CALLS = 100000 };

static volatile int calls;

static __attribute__((noinline)) void visited(void)
{
    calls++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++) {
        visited();
    }
    printf("%f\n", (MPI_Wtime() - start) * 1e9 / CALLS);
    return MPI_Finalize();
}
