/* Races in windows, for 2 ranks. With `fixed` all are correct. */
#include "cases.h"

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

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(interleaves_columns), CASE(mixes_operations),
                                   CASE(polls_own_window), CASE(stores_in_shared_window)};

    return RUN_CASES(cases);
}
