/* Two ranks exchange messages, and rank 0 prints one figure:
 *
 *     pingpong latency        nanoseconds for 8 bytes, one way
 *     pingpong bandwidth      nanoseconds for each MiB of a stream
 *     pingpong memory ROUNDS  KiB that the rank holds after that many exchanges
 *     pingpong nothing        only starts and ends
 *
 * A time is the median of many short batches, which leaves preemptions out.
 *
 * The latency between two virtual cores can triple from one second to the next.
 * So with TURN=0 and TURN=1, two jobs take turns batch by batch, through the
 * named pipes turn-TURN-RANK in their directory, and meet the same machine. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 301, PINGS = 2000, MEBIBYTE = 1 << 20, WINDOW = 8, RENDEZVOUS = 1 << 14 };

static int rank;
static char buffer[WINDOW][MEBIBYTE];

static void bounce(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            MPI_Send(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* Each batch returns how many units it has moved. */
static int ping(void)
{
    for (int i = 0; i < PINGS; i++) {
        bounce(8);
    }
    return 2 * PINGS;
}

static int stream(void)
{
    MPI_Request requests[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0) {
            MPI_Isend(buffer[i], MEBIBYTE, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer[i], MEBIBYTE, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    bounce(0);
    return WINDOW;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int open_turn(int turn)
{
    char name[32];

    snprintf(name, sizeof(name), "turn-%d-%d", turn, rank);
    return open(name, O_RDWR);
}

static void require(int holds)
{
    if (!holds) {
        perror("the pipes for taking turns");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static double median_time(int (*batch)(void))
{
    const char *setting = getenv("TURN");
    int turn = setting && *setting == '1';
    int ours = setting ? open_turn(turn) : -1, theirs = setting ? open_turn(!turn) : -1;
    double times[BATCHES];
    char token = 0;

    memset(buffer, 1, sizeof(buffer));
    for (int i = 0; i < BATCHES; i++) {
        require(!setting || turn == 0 || read(ours, &token, 1) == 1);
        bounce(0); /* both ranks are awake */
        double start = MPI_Wtime();
        int units = batch();
        times[i] = (MPI_Wtime() - start) * 1e9 / units;
        require(!setting || write(theirs, &token, 1) == 1);
        require(!setting || turn == 1 || read(ours, &token, 1) == 1);
    }
    qsort(times, BATCHES, sizeof(*times), compare);
    return times[BATCHES / 2];
}

/* Anonymous and shared memory; the code of libraries is shared by all ranks. */
static double memory_after(long rounds)
{
    char line[256];
    double total = 0;

    for (long i = 0; i < rounds; i++) {
        bounce(i % 16 ? 8 : RENDEZVOUS);
    }
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof(line), status)) {
        if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "RssShmem:", 9) == 0) {
            total += strtod(strchr(line, ':') + 1, NULL);
        }
    }
    if (status) {
        fclose(status);
    }
    return total;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double figure = strcmp(argv[1], "latency") == 0     ? median_time(ping)
                    : strcmp(argv[1], "bandwidth") == 0 ? median_time(stream)
                    : strcmp(argv[1], "memory") == 0    ? memory_after(strtol(argv[2], NULL, 10))
                                                        : 0;
    if (rank == 0) {
        printf("%f\n", figure);
    }
    MPI_Finalize();
    return 0;
}
