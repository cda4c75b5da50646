/* Types that do not match, races in windows, and correct programs that watched memory must not
 * disturb. Those that take `fixed` are correct with it. They are for 2 ranks. */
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

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair;

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void swaps_fields(void)
{
    MPI_Datatype pair =
        rank == 0 || is_fixed() ? pair_of(MPI_INT, MPI_FLOAT) : pair_of(MPI_FLOAT, MPI_INT);

    if (rank == 0) {
        MPI_Send(payload, 3, pair, 1, 7, WORLD);
    } else {
        MPI_Recv(payload, 5, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE); /* swapped */
    }
    MPI_Type_free(&pair);
}

static void broadcasts_other_type(void)
{
    MPI_Bcast(payload, 1, rank == 0 || is_fixed() ? MPI_LONG : MPI_DOUBLE, 0,
              WORLD); /* other type */
}

/* A shorter message, packed data, and a receive that is cancelled before others of its tag. */
static void matches_oddly(void)
{
    MPI_Datatype pair = pair_of(MPI_INT, MPI_FLOAT);
    MPI_Request request;
    int position = 0;

    if (rank == 1) {
        MPI_Irecv(payload, 1, MPI_DOUBLE, 0, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(payload, 1, MPI_INT, 1, 0, WORLD);
        MPI_Pack(&rank, 1, MPI_INT, payload, 64, &position, WORLD);
        MPI_Send(payload, position, MPI_PACKED, 1, 0, WORLD);
        MPI_Send(payload, 1, MPI_2INT, 1, 0, WORLD);
    } else {
        MPI_Recv(payload, 1, pair, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(payload, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(payload, 2, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    }
    MPI_Type_free(&pair);
}

/* Many accesses come between the two, and their types have gaps. */
static void interleaves_columns(void)
{
    enum { ROWS = 100 };
    long *cells;
    MPI_Win window = allocate_window(3 * ROWS, &cells);
    MPI_Datatype column;

    MPI_Type_vector(ROWS, 1, 3, MPI_LONG, &column);
    MPI_Type_commit(&column);
    MPI_Win_fence(0, window);
    MPI_Put(payload, ROWS, MPI_LONG, 0, is_fixed() ? rank : 0, 1, column, window); /* column */
    for (int row = 0; rank == 0 && row < ROWS; row++) {
        MPI_Put(payload, 1, MPI_LONG, 0, 3 * row + 2, 1, MPI_LONG, window);
    }
    MPI_Win_fence(0, window);
    MPI_Type_free(&column);
    MPI_Win_free(&window);
}

static void mixes_operations(void)
{
    long *cells, three = 3;
    MPI_Win window = allocate_window(1, &cells);

    MPI_Win_fence(0, window);
    MPI_Accumulate(&three, 1, MPI_LONG, 0, 0, 1, MPI_LONG, rank && !is_fixed() ? MPI_PROD : MPI_SUM,
                   window); /* mixed */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* The flag orders the data, and then is reset by its reader. */
static void polls_own_window(void)
{
    long *cells, one = 1;
    MPI_Win window = allocate_window(2, &cells);

    MPI_Win_lock_all(0, window);
    for (int cell = 0; rank == 0 && cell < 2; cell++) {
        MPI_Put(&one, 1, MPI_LONG, 1, cell, 1, MPI_LONG, window);
        MPI_Win_flush(1, window);
    }
    while (rank == 1 && !((volatile long *)cells)[1]) {
        MPI_Iprobe(0, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE);
        MPI_Win_sync(window);
    }
    cells[0]++;
    cells[1] = 0;
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void stores_in_shared_window(void)
{
    volatile long *cells;
    MPI_Win window;

    MPI_Win_allocate_shared(sizeof(long), sizeof(long), MPI_INFO_NULL, WORLD, (void *)&cells,
                            &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, (void *)&cells);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    if (rank == 0) {
        *cells = 1; /* shared store */
    }
    if (is_fixed()) {
        MPI_Win_sync(window);
        MPI_Barrier(WORLD);
        MPI_Win_sync(window);
    }
    payload[0] = (char)*cells; /* shared load */
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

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

/* A small send is complete at its first test, unless the library is slow to say so. */
static void frees_after_one_test(void)
{
    int *value = calloc(1, sizeof(*value)), is_complete;
    MPI_Request request;

    require(value != NULL);
    MPI_Isend(value, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
    MPI_Recv(&(int){0}, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(is_fixed(), &request, MPI_STATUSES_IGNORE);
    free(value); /* freed after a test */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_and_free_request(const int *value)
{
    MPI_Request request;

    MPI_Isend(value, 1, MPI_INT, 1, 0, WORLD, &request); /* freed send */
    MPI_Request_free(&request);
}

/* The standard's own example: only an answer proves that a freed send has ended. Here the wrong one
 * leaves before the message is received. */
static void exchange_for(const int *value)
{
    if (rank == 0) {
        send_and_free_request(value);
        receive_from(1, 1, WORLD);
        return;
    }
    if (!is_fixed()) {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        send_to(0, 1, 0, WORLD);
    }
    MPI_Recv(&(int){0}, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (is_fixed()) {
        send_to(0, 1, 0, WORLD);
    }
}

static void writes_after_freed_send(void)
{
    static volatile int value;

    exchange_for((const int *)&value);
    value = 1; /* store after a freed send */
}

static void frees_after_freed_send(void)
{
    int *value = calloc(1, sizeof(*value));

    exchange_for(value);
    free(value); /* free after a freed send */
    MPI_Barrier(WORLD);
}

static void returns_after_freed_send(void)
{
    int value = 0;

    exchange_for(&value);
} /* return after a freed send */

/* Correct: a collective that needs the receiver, a look at the request, and a buffered send each
 * prove the end. More buffers than stay watched are then left alone until MPI has ended. */
static void learns_of_freed_sends(void)
{
    enum { MANY = 40 };
    static int values[MANY];
    MPI_Request request;
    int is_complete = 0;

    for (int i = 0; rank == 1 && i < 3 + MANY; i++) {
        MPI_Recv(values, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (i == 0) {
            MPI_Bcast(values, 1, MPI_INT, 1, WORLD);
        }
    }
    if (rank == 1) {
        return;
    }
    send_and_free_request(values);
    MPI_Bcast(&(int){0}, 1, MPI_INT, 1, WORLD);
    values[0]++;
    MPI_Isend(values, 1, MPI_INT, 1, 0, WORLD, &request);
    while (!is_complete) {
        MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    values[0]++;
    MPI_Buffer_attach(payload, LARGE);
    MPI_Ibsend(values, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Request_free(&request);
    values[0]++;
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    for (int i = 0; i < MANY; i++) {
        send_and_free_request(&values[i]);
    }
}

/* Each of three sites sends to its own rank: one integer, a buffer that is too large for all its
 * pages to be watched, and two integers that are far apart, unless it is fixed. */
static void outgrows_the_watching(void)
{
    enum { NEAR = 8 << 20, FAR = 300 << 20 };
    MPI_Aint stride = is_fixed() ? NEAR : FAR;
    char *wide = calloc((size_t)stride + sizeof(int), 1);
    MPI_Request requests[3];
    MPI_Datatype ends;

    require(wide != NULL);
    MPI_Type_create_hvector(2, 1, stride, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Isend(wide, 1, MPI_INT, rank, 0, WORLD, &requests[0]);
    MPI_Isend(wide, LARGE / sizeof(int), MPI_INT, rank, 0, WORLD, &requests[1]);
    MPI_Isend(wide, 1, ends, rank, 0, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Recv(payload, LARGE / sizeof(int), MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&ends);
    free(wide);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(swaps_fields),
                                   CASE(broadcasts_other_type),
                                   CASE(matches_oddly),
                                   CASE(interleaves_columns),
                                   CASE(mixes_operations),
                                   CASE(polls_own_window),
                                   CASE(stores_in_shared_window),
                                   THREADED_CASE(lives_beside_buffer),
                                   CASE(waits_in_odd_places),
                                   THREADED_CASE(stores_during_call),
                                   CASE(lends_page_to_peer),
                                   CASE(reads_in_background),
                                   THREADED_CASE(shares_page_with_busy_thread),
                                   CASE(crashes_with_pending_buffer),
                                   CASE(hangs_with_pending_buffer),
                                   CASE(frees_after_one_test),
                                   CASE(writes_after_freed_send),
                                   CASE(frees_after_freed_send),
                                   CASE(returns_after_freed_send),
                                   CASE(learns_of_freed_sends),
                                   CASE(outgrows_the_watching)};

    return RUN_CASES(cases);
}
