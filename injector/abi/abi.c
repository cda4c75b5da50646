#include "injector/abi/abi.h"

enum { LONGEST_VERSION = 8192 };

static bool (*const kinds[])(const char *version) = {abi_take_open_mpi, abi_take_mpich};

bool abi_start(void)
{
    static char version[LONGEST_VERSION];
    int length;

#define X(name, ...) mpi.name = (__typeof__(mpi.name))symbol_find("PMPI_" #name);
    FOREACH_MPI_FUNCTION(X)
#undef X
    /* With MPI 5's standard ABI, libmpi_abi answers the calls, and has other handles. */
    if (!mpi.Get_library_version || symbol_is_in((void *)mpi.Comm_rank, "libmpi_abi")) {
        return false;
    }
    mpi.Get_library_version(version, &length);
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (kinds[i](version)) {
            return true;
        }
    }
    return false;
}
