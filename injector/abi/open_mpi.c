/* Open MPI 4 and 5. A handle is the address of an object, and a predefined one has a symbol. */
#include "injector/abi/abi.h"
#include "injector/runtime/rank.h"

#include <dlfcn.h>
#include <stdio.h>

enum {
    SEARCHED_WORDS = 16, /* of a request: those before the end of its common part */
    FIRST_USER_OP = 15
};

/* Where a request is marked as complete, with the value 1. 0 if that is not known. */
static size_t completion_word;
static int (*opal_progress)(void);

/* The program's own copy of the object comes first. */
static handle_t object(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);

    return (handle_t)(found ? found : symbol_find(name));
}

/* Every call that tests a request also progresses. So this completes a request of its own, and sees
 * which word changes. */
static void find_completion_word(void)
{
    uintptr_t before[SEARCHED_WORDS];
    handle_t request = 0;

    if (mpi.Grequest_start(NULL, NULL, NULL, NULL, &request) != MPI_SUCCESS) {
        return;
    }

    const uintptr_t *words = (const uintptr_t *)request;
    memcpy(before, words, sizeof(before));
    mpi.Grequest_complete(request);
    for (size_t i = SEARCHED_WORDS; i-- > 0;) {
        completion_word = before[i] == 0 && words[i] == 1 ? i : completion_word;
    }
    mpi.Request_free(&request);
}

static bool is_complete(handle_t request)
{
    return completion_word && ((const volatile uintptr_t *)request)[completion_word] == 1;
}

static void progress(void)
{
    opal_progress();
}

static int32_t context_of(uint64_t tag, uint64_t mask)
{
    (void)mask;
    return (int32_t)(tag & ((1U << CONTEXT_BITS) - 1));
}

static int op_number(handle_t op)
{
    int number = mpi.Op_c2f(op);

    return number < FIRST_USER_OP ? number : -1;
}

bool abi_take_open_mpi(const char *version)
{
    if (sscanf(version, "Open MPI v%15[0-9.]", record->head.open_mpi_version) != 1) {
        return false;
    }
    abi = (abi_t){.binding = "libmpi_mpifh",
                  .rank_flags = RANK_HAS_SHIM,
                  .handle_mask = UINTPTR_MAX,
                  .handle_shift = 7,
                  .status_size = 4 * sizeof(int) + sizeof(size_t),
                  .source_word = 0,
                  .tag_word = 1,
                  .error_word = 2,
                  .any_source = -1,
                  .no_process = -2,
                  .root = -4,
                  .lock_exclusive = 1,
                  .combiner_named = 0,
                  .cartesian = 1,
                  .graph = 2,
                  .other_error = 16,
                  .tag_limit_key = 0,
                  .in_place = (void *)1,
                  .no_status = NULL,
                  .world = object("ompi_mpi_comm_world"),
                  .self = object("ompi_mpi_comm_self"),
                  .no_comm = object("ompi_mpi_comm_null"),
                  .no_request = object("ompi_request_null"),
                  .no_info = object("ompi_mpi_info_null"),
                  .errors_are_fatal = object("ompi_mpi_errors_are_fatal"),
                  .byte = object("ompi_mpi_byte"),
                  .packed = object("ompi_mpi_packed"),
                  .int64 = object("ompi_mpi_int64_t"),
                  .no_type = object("ompi_mpi_datatype_null"),
                  .max = object("ompi_mpi_op_max"),
                  .replace = object("ompi_mpi_op_replace"),
                  .no_op = object("ompi_mpi_op_no_op"),
                  .null_op = object("ompi_mpi_op_null"),
                  .is_complete = is_complete,
                  .progress = progress,
                  .context_of = context_of,
                  .op_number = op_number,
                  .has_unsafe_swap = *record->head.open_mpi_version == '4'};
    opal_progress = (int (*)(void))symbol_find("opal_progress");
    find_completion_word();
    return true;
}
