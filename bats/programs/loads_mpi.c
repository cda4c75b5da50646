/* Opens MPI at run time and looks each function up, as Julia does. Rank 1 waits for the wrong tag,
 * unless there is an argument. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(library, #name))

int main(int argc, char **argv)
{
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    MPI_Comm world = dlsym(library, "ompi_mpi_comm_world");
    MPI_Datatype type = dlsym(library, "ompi_mpi_int");
    int rank;

    CALL(MPI_Init)(&argc, &argv);
    CALL(MPI_Comm_rank)(world, &rank);
    if (rank == 0) {
        CALL(MPI_Send)(&rank, 1, type, 1, 1, world);
    } else {
        CALL(MPI_Recv)(&rank, 1, type, 0, argc > 1 ? 1 : 2, world, NULL);
    }
    CALL(MPI_Barrier)(world);
    return CALL(MPI_Finalize)();
}
