/* Programs that use MPI in unusual ways. All are correct, but for those that take `fixed`. */
#include "bats/programs/cases.h"

/* No library has this call, though the injector has a wrapper for it. */
extern int MPI_Barrier_c(void) __attribute__((weak));

static void put_once(void)
{
    MPI_Comm copy;
    MPI_Win window;
    long cell = 0, mine = rank;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Win_create(&cell, sizeof(cell), sizeof(cell), MPI_INFO_NULL, copy, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&mine, 1, MPI_LONG, (rank + 1) % size, 0, 1, MPI_LONG, window);
    MPI_Win_fence(0, window);
    require(cell == (rank + size - 1) % size);
    MPI_Win_free(&window);
    MPI_Comm_free(&copy);
}

static void remakes_window(void)
{
    for (int i = 0; i < 3; i++) {
        put_once();
    }
}

/* It is built to end in a tail call, which returns straight into MPI. */
static int free_inner(MPI_Comm comm, int key, void *inner, void *extra)
{
    (void)comm, (void)key, (void)extra;
    return MPI_Comm_free(inner);
}

/* As libraries do that keep a private copy of each communicator. */
static void frees_in_callback(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, NULL);
    for (int i = 0; i < 3; i++) {
        MPI_Comm outer, inner;

        MPI_Comm_dup(WORLD, &outer);
        MPI_Comm_dup(outer, &inner);
        MPI_Comm_set_attr(outer, key, &inner);
        MPI_Barrier(inner);
        MPI_Comm_free(&outer);
    }
    MPI_Comm_free_keyval(&key);
    put_once();
}

static int give_empty_status(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int wait_for_inner(void *inner)
{
    return MPI_Wait(inner, MPI_STATUS_IGNORE);
}

static int ignore_cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static void waits_in_callback(void)
{
    MPI_Request inner, outer;
    int got = -1;

    MPI_Irecv(&got, 1, MPI_INT, rank ^ 1, 0, WORLD, &inner);
    MPI_Ssend(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD);
    MPI_Barrier(WORLD);
    MPI_Grequest_start(give_empty_status, wait_for_inner, ignore_cancel, &inner, &outer);
    MPI_Grequest_complete(outer);
    MPI_Wait(&outer, MPI_STATUS_IGNORE);
    require(got == (rank ^ 1));
}

static void cancels_send(void)
{
    int is_cancelled = 0;

    if (rank == 0) {
        MPI_Request request;
        MPI_Status status;

        MPI_Isend(&rank, 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
    }
    MPI_Bcast(&is_cancelled, 1, MPI_INT, 0, WORLD);
    if (rank == 1 && !is_cancelled) {
        receive_from(0, 0, WORLD);
    }
}

static void probes_again(void)
{
    MPI_Request requests[2];
    int is_there;

    for (int tag = 0; tag < 2; tag++) {
        MPI_Isend(&rank, 1, MPI_INT, rank ^ 1, tag, WORLD, &requests[tag]);
    }
    MPI_Probe(rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    receive_from(rank ^ 1, 1, WORLD);
    MPI_Iprobe(rank ^ 1, 0, WORLD, &is_there, MPI_STATUS_IGNORE);
    require(is_there);
    receive_from(rank ^ 1, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Each message has arrived before its receive is posted. */
static void receives_from_any(void)
{
    enum { SMALL = 3 };
    MPI_Request sends[SMALL + 1], receives[SMALL];
    MPI_Status status;
    int got[SMALL] = {-1, -1, -1};

    for (int tag = 0; tag < SMALL; tag++) {
        MPI_Isend(&rank, 1, MPI_INT, rank ^ 1, tag, WORLD, &sends[tag]);
    }
    MPI_Isend(payload, LARGE / 2, MPI_BYTE, rank ^ 1, SMALL, WORLD, &sends[SMALL]);
    MPI_Probe(rank ^ 1, SMALL, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    require(status.MPI_SOURCE == (rank ^ 1) && status.MPI_TAG == 0);
    for (int tag = 1; tag < SMALL; tag++) {
        MPI_Irecv(&got[tag], 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &receives[tag - 1]);
    }
    MPI_Irecv(payload + LARGE / 2, LARGE / 2, MPI_BYTE, MPI_ANY_SOURCE, SMALL, WORLD,
              &receives[SMALL - 1]);
    MPI_Waitall(SMALL, receives, (MPI_Status[SMALL]){0});
    MPI_Waitall(SMALL + 1, sends, (MPI_Status[SMALL + 1]){0});
    require(got[0] == (rank ^ 1) && got[1] == got[0] && got[2] == got[0]);
}

/* The receive has taken its message, so it is too late to cancel it. */
static void cancels_matched_wildcard(void)
{
    MPI_Request send, receive;
    MPI_Status status;
    int got = -1, is_cancelled;

    MPI_Isend(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD, &send);
    MPI_Probe(rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &receive);
    MPI_Cancel(&receive);
    MPI_Wait(&receive, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    if (is_cancelled) {
        require(got == -1);
        MPI_Recv(&got, 1, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    require(got == (rank ^ 1));
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void replaces_buffer(void)
{
    int values[] = {rank, rank, rank, rank};

    MPI_Sendrecv_replace(values, 4, MPI_INT, rank ^ 1, 0, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    require(values[0] == (rank ^ 1) && values[3] == (rank ^ 1));
}

/* Each of these arguments means nothing on this rank, or names no process. */
static void passes_ignored_arguments(void)
{
    MPI_Datatype junk;
    MPI_Win window;
    long *cell, mine = rank, all[2];

    memset(&junk, 0x55, sizeof(MPI_Datatype));
    MPI_Gather(&mine, 1, MPI_LONG, all, 1, rank ? junk : MPI_LONG, 0, WORLD);
    window = allocate_window(1, &cell);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    MPI_Put(&mine, 1, MPI_LONG, MPI_PROC_NULL, 0, 1, MPI_LONG, window);
    MPI_Win_unlock(rank, window);
    MPI_Win_free(&window);
}

static void frees_cancelled_receive(void)
{
    MPI_Request request;
    int cell = 0;

    MPI_Irecv(&cell, 1, MPI_INT, rank ^ 1, 0, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    cell = 1;
    MPI_Barrier(WORLD);
    require(*(volatile int *)&cell == 1);
}

static int agree_on_copy(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *copies)
{
    (void)key, (void)extra, (void)value, (void)copy;
    *copies = 0;
    MPI_Barrier(comm);
    return MPI_SUCCESS;
}

static void meets_in_callback(void)
{
    MPI_Comm copy;
    int key;

    MPI_Comm_create_keyval(agree_on_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_free(&copy);
}

static void asks_for_missing_call(void)
{
    require(!MPI_Barrier_c);
}

static void refills_gather(void)
{
    int mine = rank, *all = calloc((size_t)size, sizeof(int));
    MPI_Request request;

    MPI_Igather(&mine, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD, &request); /* gather refilled */
    mine = is_fixed() ? mine : -1;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(all);
}

static void refills_huge_send(void)
{
    enum { HUGE_BYTES = 72 << 20 };
    char *data = calloc(HUGE_BYTES, 1);
    MPI_Request request;

    if (rank == 0) {
        MPI_Isend(data, HUGE_BYTES, MPI_BYTE, 1, 0, WORLD, &request); /* huge refilled */
        data[HUGE_BYTES - 1] = (char)!is_fixed();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(data, HUGE_BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    free(data);
}

static void reads_matched_early(void)
{
    MPI_Message message;
    MPI_Request requests[2];
    int got = rank ^ 1;

    MPI_Isend(&rank, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[0]);
    MPI_Mprobe(rank ^ 1, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(&got, 1, MPI_INT, &message, &requests[1]); /* matched read early */
    require(is_fixed() || got == (rank ^ 1));
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    require(got == (rank ^ 1));
}

enum { MANY = 5000 }; /* more than a window's queue holds */

/* The last put is taken to have arrived, with only a local flush. */
static void trusts_last_put(void)
{
    long *cells;
    MPI_Win window = allocate_window(MANY + 1, &cells);

    MPI_Win_lock_all(0, window);
    for (long i = 1; i <= MANY; i++) {
        MPI_Accumulate(&i, 1, MPI_LONG, rank ^ 1, 0, 1, MPI_LONG, MPI_REPLACE, window);
        MPI_Put(&i, 1, MPI_LONG, rank ^ 1, i, 1, MPI_LONG, window); /* last put */
        MPI_Win_flush_local(rank ^ 1, window);
    }
    if (is_fixed()) {
        MPI_Win_flush(rank ^ 1, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    require(cells[MANY] == MANY);
    MPI_Win_unlock_all(window);
    MPI_Barrier(WORLD);
    for (long i = 0; i <= MANY; i++) {
        require(cells[i] == (i ? i : MANY));
    }
    MPI_Win_free(&window);
}

/* Rank 0 frees its receives, and learns from a later message that they have ended. */
static void receive_freed(bool has_many_tags, bool reads_early)
{
    static int cells[MANY];

    for (int i = 0; i < MANY && rank == 0; i++) {
        MPI_Request request;

        MPI_Irecv(&cells[i], 1, MPI_INT, 1, has_many_tags ? i : 0, WORLD, &request); /* freed */
        MPI_Request_free(&request);
    }
    require(!reads_early || cells[MANY - 1] == 0);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MANY && rank == 1; i++) {
        MPI_Send(&i, 1, MPI_INT, 0, has_many_tags ? i : 0, WORLD);
    }
    MPI_Sendrecv(NULL, 0, MPI_INT, rank ^ 1, MANY, NULL, 0, MPI_INT, rank ^ 1, MANY, WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY && rank == 0; i++) {
        require(cells[i] == i);
    }
}

static void reads_last_freed_early(void)
{
    receive_freed(false, !is_fixed());
}

static void frees_many_tags(void)
{
    receive_freed(true, false);
}

static void refills_file_write(void)
{
    MPI_File file;
    MPI_Request request;
    int mine = rank;

    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_iwrite_at(file, (MPI_Offset)sizeof(mine) * rank, &mine, 1, MPI_INT,
                       &request); /* file refilled */
    mine = is_fixed() ? mine : -1;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(remakes_window),
                                   CASE(frees_in_callback),
                                   CASE(waits_in_callback),
                                   CASE(cancels_send),
                                   CASE(probes_again),
                                   CASE(passes_ignored_arguments),
                                   CASE(frees_cancelled_receive),
                                   CASE(meets_in_callback),
                                   CASE(receives_from_any),
                                   CASE(cancels_matched_wildcard),
                                   CASE(replaces_buffer),
                                   CASE(asks_for_missing_call),
                                   CASE(refills_gather),
                                   CASE(refills_huge_send),
                                   CASE(reads_matched_early),
                                   CASE(trusts_last_put),
                                   CASE(reads_last_freed_early),
                                   CASE(frees_many_tags),
                                   CASE(refills_file_write)};

    return RUN_CASES(cases);
}
