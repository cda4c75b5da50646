/* Programs that end badly, misbehave toward the tool, or talk to a test. */
#include "cases.h"

#include <chaos.h>
#include <signal.h>
#include <sys/shm.h>
#include <unistd.h>

#define FIU_ENABLE 1
#include <fiu-control.h>
#include <fiu.h>

static int number(void)
{
    return (int)strtol(argument, NULL, 10);
}

static __attribute__((noinline)) void write_through_null(void)
{
    static int *volatile nowhere;
    *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void segfaults(void)
{
    if (rank == 1) {
        write_through_null();
    }
    MPI_Barrier(WORLD);
}

/* Two ranks fail at about the same time, each in its own way. */
static void fails_twice(void)
{
    MPI_Barrier(WORLD);
    if (rank == 2) {
        write_through_null();
    } else if (rank == 0) {
        abort();
    }
    MPI_Barrier(WORLD);
}

static void is_killed(void)
{
    if (rank == 1) {
        raise(SIGKILL);
    }
    MPI_Barrier(WORLD);
}

static void aborts(void)
{
    if (rank == 1) {
        printf("<script>alert(\"&\")</script> ]]> \033[31m \xff $(touch pwned)\n");
        MPI_Abort(WORLD, number());
    }
    MPI_Barrier(WORLD);
}

static void exits(void)
{
    if (rank == 1) {
        exit(number());
    }
    MPI_Barrier(WORLD);
}

static void finds_wrong_data(void)
{
    if (rank == 1) {
        chaos_corrupt("the checksum differs");
    }
    MPI_Barrier(WORLD);
}

static void echoes(void)
{
    char directory[4096];
    printf("[%s] in %s with %s\n", argument, getcwd(directory, sizeof(directory)),
           getenv("GREETING"));
}

static void reads_input(void)
{
    char line[64];

    if (rank == 0 && !(fgets(line, sizeof(line), stdin) && strcmp(line, "input\n") == 0)) {
        MPI_Abort(WORLD, 1);
    }
    MPI_Barrier(WORLD);
}

static void truncates(void)
{
    MPI_Sendrecv(payload, 8, MPI_BYTE, !rank, 0, payload + 8, 4, MPI_BYTE, !rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

static void floods_output(void)
{
    memset(payload, 'x', LARGE);
    for (int i = 0; i < 64; i++) {
        fwrite(payload, 1, LARGE / 4, stdout);
        usleep(10000);
    }
    puts("\nthe end");
}

/* Runs until the file named by the argument exists. Each rank says its pid. */
static void runs_until(void)
{
    printf("pid %d\n", getpid());
    for (int stop = 0; !stop; usleep(1000)) {
        MPI_Request requests[2];
        stop = rank == 0 && access(argument, F_OK) == 0;
        MPI_Irecv(payload, 1 << 16, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &requests[0]);
        MPI_Isend(payload + (1 << 16), 1 << 16, MPI_BYTE, (rank + 1) % size, 0, WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Bcast(&stop, 1, MPI_INT, 0, WORLD);
    }
}

static void forks_and_resists(void)
{
    signal(SIGTERM, SIG_IGN);
    if (fork() == 0) {
        setsid();
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        sleep(120);
        _exit(0);
    }
    if (*argument) {
        receive_from(MPI_ANY_SOURCE, 0, WORLD);
    }
}

static void scribbles(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];

    while (rank == 1 && maps && fgets(line, sizeof(line), maps)) {
        char *rest;
        unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
        if (strstr(line, "/chaos-") && strstr(line, "/rank-")) {
            memset((void *)start, number(), end - start);
        }
    }
    if (maps) {
        fclose(maps);
    }
    MPI_Barrier(WORLD);
}

/* Says whether two requests in a row always reuse one object of the pool. With
 * an argument, it also writes to each after freeing it. */
static void reuses_requests(void)
{
    MPI_Request request, previous = MPI_REQUEST_NULL;
    int changes = -1;

    for (int i = 0; i < 32; i++) {
        MPI_Irecv(payload, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
        changes += request != previous;
        previous = request;
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (*argument) {
            ((volatile char *)previous)[-1] = 0;
        }
    }
    puts(changes ? "shuffled" : "in order");
}

static void plays_ping_pong(void)
{
    for (int turn = 0; turn < 4; turn++) {
        if (rank == 1 && turn == 3 && *argument) {
            raise(SIGSTOP);
        }
        if (turn % 2 == rank) {
            send_to(!rank, 0, 8, WORLD);
        } else {
            receive_from(!rank, 0, WORLD);
        }
    }
}

static void has_fiu_point(void)
{
    fiu_init(0);
    for (int i = 1; i <= 5; i++) {
        if (fiu_fail("app/save")) {
            printf("save %d failed\n", i);
        }
    }
}

static void arms_through_fiu(void)
{
    fiu_init(0);
    fiu_enable("chaos/drop_ats", 1, NULL, 0);
    argument = "/";
    runs_until();
}

/* Rank 0 prints the ids of a private System V segment and of one with a key. */
static void leaves_segments(void)
{
    if (rank == 0) {
        int private = shmget(IPC_PRIVATE, 1, 0600);
        int keyed = shmget(getpid(), 1, IPC_CREAT | IPC_EXCL | 0600);

        require(private >= 0 && keyed >= 0);
        printf("%d %d\n", private, keyed);
        fflush(stdout);
    }
    if (strcmp(argument, "and_hangs") == 0) {
        receive_from(1 - rank, 0, WORLD);
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        CASE(segfaults),     CASE(fails_twice),       CASE(is_killed),       CASE(aborts),
        CASE(exits),         CASE(finds_wrong_data),  CASE(echoes),          CASE(floods_output),
        CASE(runs_until),    CASE(forks_and_resists), CASE(scribbles),       CASE(reuses_requests),
        CASE(has_fiu_point), CASE(arms_through_fiu),  CASE(plays_ping_pong), CASE(reads_input),
        CASE(truncates),     CASE(leaves_segments)};
    return RUN_CASES(cases);
}
