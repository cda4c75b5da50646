/* Correct loops with very many operations at once: loops freed|persistent|flushed COUNT, on 2
 * ranks. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { DATA_TAG, LAST_TAG };

static int rank;

static void receive_all(int *data, int count, bool is_persistent)
{
    MPI_Request *requests = calloc((size_t)count, sizeof(MPI_Request));

    for (int i = 0; i < count; i++) {
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(&data[i], 1, MPI_INT, 1, DATA_TAG,
                                                    MPI_COMM_WORLD, &requests[i]);
        (is_persistent ? MPI_Start : MPI_Request_free)(&requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_INT, 1, LAST_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; is_persistent && i < count; i++) {
        MPI_Request_free(&requests[i]);
    }
    free(requests);
}

static void send_all(const int *data, int count)
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        MPI_Send(&data[i], 1, MPI_INT, 0, DATA_TAG, MPI_COMM_WORLD);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, LAST_TAG, MPI_COMM_WORLD);
}

static void put_all(const int *data, int count)
{
    MPI_Win window;
    int *memory;

    MPI_Win_allocate((MPI_Aint)sizeof(int) * count, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     &memory, &window);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < count; i++) {
        MPI_Put(&data[i], 1, MPI_INT, !rank, i, 1, MPI_INT, window);
        MPI_Win_flush_local(!rank, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        return 2;
    }

    int count = (int)strtol(argv[2], NULL, 10), *data = calloc((size_t)count, sizeof(int));

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "flushed") == 0) {
        put_all(data, count);
    } else if (rank == 0) {
        receive_all(data, count, strcmp(argv[1], "persistent") == 0);
    } else {
        send_all(data, count);
    }
    MPI_Finalize();
    free(data);
    return 0;
}
