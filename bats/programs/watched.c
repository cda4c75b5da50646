/* Programs that must behave as before while their memory is watched. They are for 2 ranks. */
#include "cases.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sigjmp_buf after_fault;
static volatile sig_atomic_t *handled;

static void on_signal(int number)
{
    ++*handled;
    if (number == SIGSEGV) {
        siglongjmp(after_fault, 1);
    }
}

static void *read_zeros(void *bytes)
{
    sigset_t all;
    int zeros = open("/dev/zero", O_RDONLY);

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    *(char *)bytes = 1;
    require(read(zeros, bytes, 8) == 8 && !*(char *)bytes && close(zeros) == 0);
    return NULL;
}

/* All of it happens on the page of a pending buffer, which is on the stack. */
static void lives_beside_buffer(void)
{
    struct {
        _Alignas(64) int received;
        sig_atomic_t signals;
        char bytes[8];
    } page = {0};
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Request request;
    pthread_t thread;
    int status;

    handled = &page.signals;
    MPI_Irecv(&page.received, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    signal(SIGUSR1, on_signal);
    signal(SIGSEGV, on_signal);
    raise(SIGUSR1);
    pthread_create(&thread, NULL, read_zeros, page.bytes);
    pthread_join(thread, NULL);
    if (sigsetjmp(after_fault, 1) == 0) {
        *forbidden = 1;
    }
    MPI_Barrier(WORLD);
    read_zeros(page.bytes);

    pid_t child = fork();
    if (child == 0) {
        _exit(write(STDOUT_FILENO, page.bytes, 1) != 1);
    }
    require(waitpid(child, &status, 0) == child && status == 0 && page.signals == 2);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(page.received == 1 - rank);
    handled = NULL;
}

/* The second message tells rank 1 that it may receive the first. */
static void *store_and_tell(void *cell)
{
    MPI_Recv(NULL, 0, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    *(volatile int *)cell = 1;
    MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
    return NULL;
}

static void stores_during_call(void)
{
    static int cell;
    pthread_t thread;

    if (rank == 0) {
        pthread_create(&thread, NULL, store_and_tell, &cell);
        MPI_Ssend(&cell, 1, MPI_INT, 1, 0, WORLD);
        pthread_join(thread, NULL);
    } else {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&cell, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static volatile sig_atomic_t is_fetched;

static void note_fetch(int number)
{
    is_fetched = number;
}

/* Rank 1 fetches a large message from a page that also holds a pending receive, while rank 0 is
 * outside MPI. Where the transport needs the sender's help, rank 0 gives it after a second. */
static void lends_page_to_peer(void)
{
    enum { BYTES = 1 << 20 };
    static _Alignas(64) int cells[BYTES / sizeof(int) + 1];
    int pids[2];
    MPI_Request requests[2];

    signal(SIGUSR1, note_fetch);
    MPI_Sendrecv_replace(cells, BYTES, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, WORLD);
    if (rank == 0) {
        cells[1] = 7;
        MPI_Irecv(cells, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
        MPI_Isend(cells + 1, BYTES, MPI_BYTE, 1, 0, WORLD, &requests[1]);
        for (time_t start = time(NULL); !is_fetched && time(NULL) <= start + 1;) {
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(20000); /* by which time rank 0 has most likely left its call */
        MPI_Recv(cells, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require(*cells == 7 && kill(pids[0], SIGUSR1) == 0);
        MPI_Send(cells, 1, MPI_INT, 0, 0, WORLD);
    }
}

/* glibc starts a thread of its own for this read, which ends on the page of a pending buffer. */
static void reads_in_background(void)
{
    static struct {
        _Alignas(64) int received;
        uint64_t ticks;
    } page;
    struct aiocb reading = {.aio_fildes = timerfd_create(CLOCK_MONOTONIC, 0),
                            .aio_buf = &page.ticks,
                            .aio_nbytes = sizeof(page.ticks)};
    MPI_Request request;

    require(aio_read(&reading) == 0);
    MPI_Irecv(&page.received, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    timerfd_settime(reading.aio_fildes, 0, &(struct itimerspec){.it_value.tv_nsec = 10000000},
                    NULL);
    while (aio_error(&reading) == EINPROGRESS) {
    }
    require(aio_return(&reading) == sizeof(page.ticks) && page.ticks == 1);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The buffer shares a page with the thread's control block, and a fence stores beside the other. */
static void waits_in_odd_places(void)
{
    static _Thread_local int received;
    int sent = rank;
    MPI_Request requests[2];

    MPI_Irecv(&received, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    __sync_synchronize();
    usleep(1000);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    require(received == 1 - rank);
}

static void *count_until_told(void *shared)
{
    _Atomic int *cells = shared;

    while (!cells[0]) {
        if (++cells[1] % 8 == 0) {
            getppid(); /* a system call gets this thread watched again */
        }
    }
    return NULL;
}

/* The page is watched and let go again and again, while another thread stores beside the buffer. */
static void shares_page_with_busy_thread(void)
{
    enum { EXCHANGES = 2000 };
    static _Alignas(4096) struct {
        _Atomic int cells[2];
        int received;
    } page;
    pthread_t thread;
    cpu_set_t cores;

    /* The launcher may have bound both threads to one core. */
    sched_getaffinity(getppid(), sizeof(cores), &cores);
    sched_setaffinity(0, sizeof(cores), &cores);
    pthread_create(&thread, NULL, count_until_told, page.cells);
    for (int i = 0; i < EXCHANGES; i++) {
        MPI_Request request;

        MPI_Irecv(&page.received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require(page.received == i);
    }
    page.cells[0] = 1;
    pthread_join(thread, NULL);
}

static void crashes_with_pending_buffer(void)
{
    volatile char *closed = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Request request;

    MPI_Irecv(payload, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    *closed = 1;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void hangs_with_pending_buffer(void)
{
    int never;
    MPI_Request request;

    MPI_Irecv(&never, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        THREADED_CASE(lives_beside_buffer), CASE(waits_in_odd_places),
        THREADED_CASE(stores_during_call),  CASE(lends_page_to_peer),
        CASE(reads_in_background),          THREADED_CASE(shares_page_with_busy_thread),
        CASE(crashes_with_pending_buffer),  CASE(hangs_with_pending_buffer)};

    return RUN_CASES(cases);
}
