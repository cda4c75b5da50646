/* Puts, gets, accumulates and multiplies with Global Arrays, with a GA_Sync between the phases. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>

enum { ORDER = 16, HEAP_WORDS = 1 << 20 };

static void expect(int array, double value)
{
    double seen[ORDER][ORDER];

    NGA_Get(array, (int[]){0, 0}, (int[]){ORDER - 1, ORDER - 1}, seen, (int[]){ORDER});
    for (int i = 0; i < ORDER * ORDER; i++) {
        if (seen[i / ORDER][i % ORDER] != value) {
            GA_Error("wrong value", i);
        }
    }
    GA_Sync();
}

int main(int argc, char **argv)
{
    double ones[ORDER], one = 1;

    MPI_Init(&argc, &argv);
    GA_Initialize();
    MA_init(C_DBL, HEAP_WORDS, HEAP_WORDS);

    int size = GA_Nnodes(), counter = NGA_Create(C_INT, 1, (int[]){1}, "counter", NULL);
    int array = NGA_Create(C_DBL, 2, (int[]){ORDER, ORDER}, "array", NULL),
        square = GA_Duplicate(array, "square");

    for (int i = 0; i < ORDER; i++) {
        ones[i] = 1;
    }
    GA_Zero(counter);
    for (int row; (row = (int)NGA_Read_inc(counter, (int[]){0}, 1)) < ORDER;) {
        NGA_Put(array, (int[]){row, 0}, (int[]){row, ORDER - 1}, ones, (int[]){ORDER});
    }
    GA_Sync();
    for (int row = 0; row < ORDER; row++) {
        NGA_Acc(array, (int[]){row, 0}, (int[]){row, ORDER - 1}, ones, (int[]){ORDER}, &one);
    }
    GA_Sync();
    expect(array, 1 + size);
    GA_Transpose(array, square);
    GA_Dgemm('N', 'N', ORDER, ORDER, ORDER, 1, array, array, 0, square);
    expect(square, ORDER * (1 + size) * (1 + size));
    GA_Destroy(square);
    GA_Destroy(array);
    GA_Destroy(counter);
    GA_Terminate();
    return MPI_Finalize();
}
