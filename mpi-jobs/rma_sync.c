/* RMA in each mode of synchronisation, on both kinds of window memory. */
#include "ring.h"

enum { BLOCK = 10000, COUNTER = BLOCK, WINDOW = BLOCK + sizeof(long long), INCREMENTS = 3 };

static MPI_Group group_of(int rank)
{
    MPI_Group world, one;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &one);
    MPI_Group_free(&world);
    return one;
}

static void put_actively(const ring_t *ring, MPI_Win window, const unsigned char *exposed)
{
    unsigned char data[BLOCK];
    MPI_Group left = group_of(ring->left), right = group_of(ring->right);

    fill_for_right(ring, data, BLOCK, 1);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(data, BLOCK, MPI_BYTE, ring->right, 0, BLOCK, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    check_from_left(ring, exposed, BLOCK, 1, "a put between fences");

    fill_for_right(ring, data, BLOCK, 2);
    MPI_Win_post(left, 0, window);
    MPI_Win_start(right, 0, window);
    MPI_Put(data, BLOCK, MPI_BYTE, ring->right, 0, BLOCK, MPI_BYTE, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    check_from_left(ring, exposed, BLOCK, 2, "a put between start and complete");
    MPI_Group_free(&left);
    MPI_Group_free(&right);
}

static void count_under_locks(const ring_t *ring, MPI_Win window)
{
    long long value, one = 1;

    for (int i = 0; i < INCREMENTS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&value, 1, MPI_LONG_LONG, 0, COUNTER, 1, MPI_LONG_LONG, window);
        MPI_Win_flush(0, window);
        value++;
        MPI_Put(&value, 1, MPI_LONG_LONG, 0, COUNTER, 1, MPI_LONG_LONG, window);
        MPI_Win_unlock(0, window);

        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Accumulate(&one, 1, MPI_LONG_LONG, 0, COUNTER, 1, MPI_LONG_LONG, MPI_SUM, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(&value, 1, MPI_LONG_LONG, 0, COUNTER, 1, MPI_LONG_LONG, window);
    MPI_Win_unlock(0, window);
    expect_equal(value, 2LL * INCREMENTS * ring->size, "the counter");
}

static void exchange(const ring_t *ring)
{
    unsigned char *own = buffer_create(WINDOW);

    for (int allocates = 0; allocates < 2; allocates++) {
        unsigned char *exposed = own;
        MPI_Win window;

        if (allocates) {
            MPI_Win_allocate(WINDOW, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
            memset(exposed, 0, WINDOW);
        } else {
            MPI_Win_create(own, WINDOW, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        put_actively(ring, window, exposed);
        MPI_Barrier(MPI_COMM_WORLD);
        count_under_locks(ring, window);
        /* Or the job could meet the bug of the scenario osc_finalize_race. */
        if (allocates) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Win_free(&window);
    }
    free(own);
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_SINGLE, exchange);
}
