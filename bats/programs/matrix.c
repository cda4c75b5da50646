/* A matrix of small programs for 2 ranks that misuse a pending buffer or race in a window.
 *
 *     matrix list
 *     matrix OPERATION ACCESS PLACE SYNC THREAD [fixed]
 *
 * `list` generates every combination that is wrong. The first two words of each are also the marks
 * of the two lines that a report must name. With `fixed` it is correct: the access comes once the
 * operation is known to be complete. Both forms also use the neighbours of the bytes. */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define NAMED(list)                                                                                \
    enum { list(AS_CONSTANT) };                                                                    \
    static const char *const names_of_##list[] = {list(AS_TEXT) NULL}
#define AS_CONSTANT(name) name##_,
#define AS_TEXT(name)     #name,

/* clang-format off */
#define OPERATIONS(X) X(isend) X(start) X(irecv) X(ibcast) X(iallreduce) X(fetch) X(swap) X(put) X(accumulate) X(get) X(rget)
#define ACCESSES(X) X(load) X(store) X(copy) X(free) X(realloc) X(munmap) X(return) X(own_put) X(own_get) X(own_product)
#define PLACES(X) X(heap) X(stack) X(static) X(mapped) X(allocated) X(shared)
#define SYNCS(X) X(pending) X(fence) X(barrier) X(message) X(collective) X(exposure)
#define THREADS(X) X(alone) X(thread)
/* clang-format on */

NAMED(OPERATIONS);
NAMED(ACCESSES);
NAMED(PLACES);
NAMED(SYNCS);
NAMED(THREADS);

/* The cell that is fought over lies between two others. */
enum { CELLS = 3, CELL = 1, BYTES = CELLS * sizeof(int) };

static struct {
    int operation, access, place, sync, thread;
    bool is_fixed;
} is;

static int rank, spare, one = 1;
static volatile int seen;
static volatile size_t cell_size = sizeof(int);
static MPI_Request request = MPI_REQUEST_NULL;
static MPI_Win window;

static bool is_wrong(void)
{
    bool fills_buffer = is.operation != isend_ && is.operation != start_ &&
                        (is.operation < swap_ || is.operation >= get_);
    bool only_reads = is.access == load_ || is.access == own_get_;

    if (is.sync == pending_) {
        return is.place <= mapped_ && is.access <= return_ && (fills_buffer || !only_reads) &&
               (is.access != munmap_ || is.place == mapped_) &&
               ((is.access != free_ && is.access != realloc_) || is.place == heap_) &&
               (is.access != return_ || (is.place == stack_ && !is.thread));
    }
    return is.operation >= put_ &&
           (is.access <= copy_ || (is.access >= own_put_ && is.sync != exposure_ && !is.thread)) &&
           (is.operation < get_ || !only_reads) && is.place != mapped_ &&
           (is.operation != rget_ || (is.sync != fence_ && is.sync != exposure_));
}

static void list(void)
{
    for (is.sync = 0; names_of_SYNCS[is.sync]; is.sync++) {
        for (is.operation = 0; names_of_OPERATIONS[is.operation]; is.operation++) {
            for (is.access = 0; names_of_ACCESSES[is.access]; is.access++) {
                for (int rest = 0; names_of_PLACES[is.place = rest / 2]; rest++) {
                    is.thread = rest % 2;
                    if (is_wrong()) {
                        printf("%s %s %s %s %s\n", names_of_OPERATIONS[is.operation],
                               names_of_ACCESSES[is.access], names_of_PLACES[is.place],
                               names_of_SYNCS[is.sync], names_of_THREADS[is.thread]);
                    }
                }
            }
        }
    }
}

/* clang-format off */
static __attribute__((noinline)) void operate(int *cell)
{
    static int result;
    int other = 1 - rank;

    switch (is.operation) {
    case isend_: MPI_Isend(cell, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &request); break; /* isend */
    case start_: MPI_Send_init(cell, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &request); MPI_Start(&request); break; /* start */
    case irecv_: MPI_Irecv(cell, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &request); break; /* irecv */
    case ibcast_: MPI_Ibcast(cell, 1, MPI_INT, 1, MPI_COMM_WORLD, &request); break; /* ibcast */
    case iallreduce_: MPI_Iallreduce(&one, cell, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request); break; /* iallreduce */
    case fetch_: MPI_Fetch_and_op(&one, cell, MPI_INT, other, CELL, MPI_SUM, window); break; /* fetch */
    case swap_: MPI_Compare_and_swap(&one, cell, &result, MPI_INT, other, CELL, window); break; /* swap */
    case put_: MPI_Put(cell, 1, MPI_INT, other, CELL, 1, MPI_INT, window); break; /* put */
    case accumulate_: MPI_Accumulate(cell, 1, MPI_INT, other, CELL, 1, MPI_INT, MPI_SUM, window); break; /* accumulate */
    case get_: MPI_Get(cell, 1, MPI_INT, other, CELL, 1, MPI_INT, window); break; /* get */
    default: MPI_Rget(cell, 1, MPI_INT, other, CELL, 1, MPI_INT, window, &request); /* rget */
    }
    seen = 0; /* so that none of these is a tail call */
}

static void *touch(void *memory)
{
    int *cells = memory;

    switch (is.access) {
    case load_: seen = ((volatile int *)cells)[CELL]; break; /* load */
    case store_: ((volatile int *)cells)[CELL] = 0; break; /* store */
    case copy_: memcpy(cells + CELL, &spare, cell_size); break; /* copy */
    case free_: free(cells); break; /* free */
    case realloc_: free(realloc(cells, 1 << 16)); break; /* realloc */
    case munmap_: munmap(cells, BYTES); break; /* munmap */
    case own_put_: MPI_Put(&one, 1, MPI_INT, rank, CELL, 1, MPI_INT, window); break; /* own_put */
    case own_get_: MPI_Get(&spare, 1, MPI_INT, rank, CELL, 1, MPI_INT, window); break; /* own_get */
    case own_product_: MPI_Accumulate(&one, 1, MPI_INT, rank, CELL, 1, MPI_INT, MPI_PROD, window); break; /* own_product */
    default: break;
    }
    return NULL;
}
/* clang-format on */

static void access_cell(int *cells)
{
    pthread_t thread;

    if (is.thread) {
        pthread_create(&thread, NULL, touch, cells);
        pthread_join(thread, NULL);
    } else {
        touch(cells);
    }
}

static void use_neighbours(volatile int *cells)
{
    cells[CELL - 1] = cells[CELL + 1] + 1;
    cells[CELL + 1] = cells[CELL - 1];
}

static int *place_cells(int *on_stack)
{
    static int in_data[CELLS];

    return is.place == heap_    ? calloc(1, BYTES)
           : is.place == stack_ ? on_stack
           : is.place == mapped_
               ? mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
               : in_data;
}

static void complete(void)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (is.operation != rget_) {
        MPI_Win_flush_local_all(window);
    }
}

static __attribute__((noinline)) void use_buffer(void)
{
    int on_stack[CELLS] = {0}, *cells = place_cells(on_stack);

    operate(cells + CELL);
    use_neighbours(cells);
    if (is.is_fixed) {
        complete();
    }
    access_cell(cells);
    if (is.access != return_) {
        complete();
    }
} /* return */

static void misuse_buffer(void)
{
    int *cells;

    MPI_Win_allocate(BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
    MPI_Win_lock_all(0, window);
    if (rank == 0) {
        use_buffer();
    } else if (is.operation <= start_) {
        MPI_Recv(&spare, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (is.operation == irecv_) {
        MPI_Send(&one, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (is.operation <= iallreduce_) {
        operate(&spare);
    }
    complete();
    if (request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
    }
    MPI_Win_unlock_all(window);
}

static void tell_rank_1(void)
{
    int word = 0;

    if (is.sync == barrier_) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (is.sync == collective_) {
        MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
    } else if (rank == 0) {
        MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* A local flush completes a get, but no update. */
static void race_under_locks(int *cells, int *own)
{
    MPI_Win_lock_all(0, window);
    if (rank == 0) {
        operate(own);
    }
    if (rank == 0 && is.is_fixed && is.operation < get_) {
        MPI_Win_flush(1, window);
    } else if (rank == 0 && (is.is_fixed || is.operation < get_)) {
        complete();
    }
    use_neighbours(cells);
    tell_rank_1();
    if (rank == 1) {
        access_cell(cells);
    }
    complete();
    MPI_Win_unlock_all(window);
}

static void race_in_exposure(int *cells, int *own)
{
    MPI_Group world, other;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    if (rank == 0) {
        MPI_Win_start(other, 0, window);
        operate(own);
        MPI_Win_complete(window);
    } else {
        MPI_Win_post(other, 0, window);
        use_neighbours(cells);
        if (!is.is_fixed) {
            access_cell(cells);
        }
        MPI_Win_wait(window);
        access_cell(cells);
    }
    MPI_Group_free(&other);
    MPI_Group_free(&world);
}

static void race_in_fence(int *cells, int *own)
{
    MPI_Win_fence(0, window);
    if (rank == 0) {
        operate(own);
    }
    use_neighbours(cells);
    if (is.is_fixed) {
        MPI_Win_fence(0, window);
    }
    if (rank == 1) {
        access_cell(cells);
    }
    MPI_Win_fence(0, window);
}

static void race(int *cells)
{
    static int own;

    if (is.place == allocated_) {
        MPI_Win_allocate(BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
    } else if (is.place == shared_) {
        MPI_Win_allocate_shared(BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
    } else {
        MPI_Win_create(cells, BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    }
    memset(cells, 0, BYTES);
    MPI_Barrier(MPI_COMM_WORLD);
    (is.sync == fence_      ? race_in_fence
     : is.sync == exposure_ ? race_in_exposure
                            : race_under_locks)(cells, &own);
}

static int choose(const char *const *names, const char *word)
{
    for (int i = 0; names[i]; i++) {
        if (strcmp(names[i], word) == 0) {
            return i;
        }
    }
    fprintf(stderr, "matrix: no such word: %s\n", word);
    exit(2);
}

int main(int argc, char **argv)
{
    int on_stack[CELLS], level;

    if (argc < 6) {
        list();
        return 0;
    }
    is = (__typeof__(is)){choose(names_of_OPERATIONS, argv[1]), choose(names_of_ACCESSES, argv[2]),
                          choose(names_of_PLACES, argv[3]),     choose(names_of_SYNCS, argv[4]),
                          choose(names_of_THREADS, argv[5]),    argc > 6};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (is.sync == pending_) {
        misuse_buffer();
    } else {
        race(place_cells(on_stack));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
