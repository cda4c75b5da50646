/* A correct program. A second thread of rank 0 uses the window, as the argument says:
 *   exit   it puts and ends, and the main thread goes on
 *   locks  each thread locks a target of its own
 *   fetch  it adds to a counter of its own rank, and the main thread waits for it
 * The main thread is late, so in a plain run their calls do not overlap. */
#include "ring.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { THREAD_SLOT, MAIN_SLOT, LOCKED_ROUNDS = 200, LATENESS_MICROSECONDS = 100000 };

static const int value = 7;
static MPI_Win window;
static bool has_own_locks, fetches;
static atomic_bool is_done;
static sem_t may_end;

static void put_to(int target, int slot)
{
    if (has_own_locks) {
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    }
    MPI_Put(&value, 1, MPI_INT, target, slot, 1, MPI_INT, window);
    has_own_locks ? MPI_Win_unlock(target, window) : MPI_Win_flush(target, window);
}

static void *help(void *unused)
{
    int before;

    if (fetches) {
        MPI_Fetch_and_op(&value, &before, MPI_INT, 0, THREAD_SLOT, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    for (int round = 0; round < (has_own_locks ? LOCKED_ROUNDS : 1); round++) {
        put_to(1, THREAD_SLOT);
    }
    is_done = true;
    if (has_own_locks) {
        sem_wait(&may_end);
    }
    return unused;
}

static void use_window(void)
{
    int target = has_own_locks ? 0 : 1;
    pthread_t helper;

    put_to(target, MAIN_SLOT);
    is_done = false;
    sem_init(&may_end, 0, 0);
    expect_equal(pthread_create(&helper, NULL, help, NULL), 0, "pthread_create's result");
    usleep(LATENESS_MICROSECONDS);
    for (bool is_last = fetches; !is_last; usleep(1000)) {
        is_last = is_done;
        put_to(target, MAIN_SLOT);
    }
    sem_post(&may_end);
    pthread_join(helper, NULL);
}

static void exchange(const ring_t *ring)
{
    int slots[2] = {0};

    has_own_locks = strcmp(ring->argument, "locks") == 0;
    fetches = strcmp(ring->argument, "fetch") == 0;
    MPI_Win_create(slots, sizeof(slots), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (ring->rank == 0 && has_own_locks) {
        use_window();
    } else if (ring->rank == 0) {
        MPI_Win_lock_all(0, window);
        use_window();
        MPI_Win_unlock_all(window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
    if (ring->rank == 1) {
        expect_equal(slots[THREAD_SLOT], value, "what the thread put");
    }
}

int main(int argc, char **argv)
{
    return ring_main(argc, argv, MPI_THREAD_MULTIPLE, exchange);
}
