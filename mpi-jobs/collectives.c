/* Collectives, on the world and on its halves. */
#include "ring.h"

enum { SMALL = 48, LARGE = 12000 };

static void move_blocks(MPI_Comm comm, int block, int step)
{
    int rank, size;
    MPI_Request request;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    size_t bytes = (size_t)block;
    unsigned char *mine = buffer_create(bytes), *all = buffer_create(bytes * (size_t)size);
    int root = step % size;

    pattern_fill(mine, bytes, pattern_key(rank, 0, step));
    MPI_Gather(mine, block, MPI_BYTE, all, block, MPI_BYTE, root, comm);
    memset(mine, 0, bytes);
    MPI_Scatter(all, block, MPI_BYTE, mine, block, MPI_BYTE, root, comm);
    pattern_check(mine, bytes, pattern_key(rank, 0, step), "a gathered and scattered block");

    memset(all, 0, bytes * (size_t)size);
    MPI_Allgather(mine, block, MPI_BYTE, all, block, MPI_BYTE, comm);
    for (int i = 0; i < size; i++) {
        pattern_check(all + (size_t)i * bytes, bytes, pattern_key(i, 0, step),
                      "an all-gathered block");
    }
    MPI_Ibcast(mine, block, MPI_BYTE, root, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pattern_check(mine, bytes, pattern_key(root, 0, step), "a broadcast");
    free(mine);
    free(all);
}

static void reduce(MPI_Comm comm, int step)
{
    int rank, size;
    long long mine, sum = 0;
    MPI_Request request;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    long long total = (long long)size * (size - 1) / 2 + (long long)size * step;
    mine = rank + step;
    MPI_Reduce(&mine, &sum, 1, MPI_LONG_LONG, MPI_SUM, 0, comm);
    MPI_Bcast(&sum, 1, MPI_LONG_LONG, 0, comm);
    expect_equal(sum, total, "a reduction");
    MPI_Scan(&mine, &sum, 1, MPI_LONG_LONG, MPI_SUM, comm);
    expect_equal(sum, (long long)rank * (rank + 1) / 2 + (long long)(rank + 1) * step, "a scan");
    MPI_Iallreduce(&mine, &sum, 1, MPI_LONG_LONG, MPI_SUM, comm, &request);
    MPI_Barrier(comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_equal(sum, total, "a non-blocking reduction");
}

static void exercise(const ring_t *ring)
{
    MPI_Comm comms[2] = {MPI_COMM_WORLD};

    MPI_Comm_split(MPI_COMM_WORLD, ring->rank % 2, -ring->rank, &comms[1]);
    for (int i = 0; i < 2; i++) {
        move_blocks(comms[i], SMALL, ring->turn);
        move_blocks(comms[i], LARGE, ring->turn + 1);
        reduce(comms[i], ring->turn);
    }
    MPI_Comm_free(&comms[1]);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exercise);
}
