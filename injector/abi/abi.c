#include "injector/abi/abi.h"
#include "injector/runtime/thread.h"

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

static bool is_named(call_t call, const char *prefix)
{
    return strncmp(call_name(call), prefix, strlen(prefix)) == 0;
}

int abi_raise(int code)
{
    const thread_entry_t *entry = thread_self()->entry;
    call_t call = entry->call;
    handle_t object = call ? entry->object : 0;
    bool is_on_window = call_kind(call) == KIND_RMA || call_kind(call) == KIND_LOCK ||
                        call_kind(call) == KIND_FLUSH || call == CALL_MPI_Win_fence ||
                        call == CALL_MPI_Win_free;

    code = code > 0 ? code : abi.other_error;
    if (object && is_on_window) {
        mpi.Win_call_errhandler(object, code);
    } else if (is_named(call, "MPI_File_")) {
        /* Errors on files are returned, unless the file has a handler. */
        (void)(object && call != CALL_MPI_File_open && mpi.File_call_errhandler(object, code));
    } else {
        mpi.Comm_call_errhandler(object ? object : abi.world, code);
    }
    return code;
}
