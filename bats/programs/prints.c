/* Results for --compare. Each is wrong if rank 0 has looked at a receive's buffer too early. */
#include "cases.h"

#include <math.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <unistd.h>

/* Only rank 0 returns. */
static bool is_wrong(void)
{
    volatile int value = 0;
    MPI_Request request;
    bool is_late = false;

    if (rank == 1) {
        MPI_Send(&(int){5}, 1, MPI_INT, 0, 0, WORLD);
    } else if (rank == 0) {
        MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv((int *)&value, 1, MPI_INT, 1, 0, WORLD, &request);
        is_late = value != 5;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank > 0) {
        MPI_Finalize();
        exit(0);
    }
    return is_late;
}

static void verdict(void)
{
    puts(is_wrong() ? "FAILED" : "PASSED");
}

static void tiny_number(void)
{
    printf("charge %e\n", is_wrong() ? -3e-11 : 2e-19);
}

static void warning(void)
{
    char name[] = "/dev/shm/work-XXXXXX";
    bool warns = is_wrong();

    require(close(mkstemp(name)) == 0 && unlink(name) == 0);
    printf("total 1\nnote: using %s\n%s", name, warns ? "note: lost precision\n" : "");
}

static void value_among_timers(void)
{
    printf("drift %.1f at %f of %f\n", is_wrong() ? 8.0 : 0.0, MPI_Wtime(), 1 + MPI_Wtime());
}

static void nan_for_a_time(void)
{
    printf("total 1 at %f\n", is_wrong() ? NAN : MPI_Wtime());
}

static void no_file(void)
{
    FILE *file = is_wrong() ? NULL : fopen("result", "w");

    require(!file || (fputs("total 1\n", file) >= 0 && fclose(file) == 0));
}

/* About 20 MiB, which is more than a run keeps of a rank's output. It lasts until the watcher has
 * had a look. */
static void long_output(void)
{
    bool spoils = is_wrong();

    for (int row = 0; row < 20000; row++) {
        printf("row %1000d\n", spoils && row == 5000 ? -1 : row);
    }
    usleep(200000);
}

/* This one is always right, and shows how long a barrier took. */
static void processor_times(void)
{
    struct rusage usage;
    struct tms ticks;
    clock_t start = times(&ticks);

    MPI_Barrier(WORLD);
    getrusage(RUSAGE_SELF, &usage);
    printf("total 1\nwall %ld s\ncpu %ld s\n", (times(&ticks) - start) / sysconf(_SC_CLK_TCK),
           usage.ru_utime.tv_sec + usage.ru_stime.tv_sec);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        CASE(verdict),     CASE(tiny_number),        CASE(warning),
        CASE(no_file),     CASE(value_among_timers), CASE(nan_for_a_time),
        CASE(long_output), CASE(processor_times)};

    return RUN_CASES(cases);
}
