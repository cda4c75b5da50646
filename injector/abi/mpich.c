/* MPICH 4.1 and later, and the libraries that share its ABI. A handle is a 32-bit number whose top
 * bits say what kind of object it names. */
#include "injector/abi/abi.h"
#include "injector/runtime/rank.h"

enum { OP_KIND = 0x58000000, OP_INDEX = 0xff, NO_STREAM = 0x3c000000 };

static int (*request_is_complete)(handle_t request), (*stream_progress)(handle_t stream);

static bool is_complete(handle_t request)
{
    return request == abi.no_request || request_is_complete(request);
}

static void progress(void)
{
    stream_progress(NO_STREAM);
}

/* Under ch4:ucx a tag is 16 bits of context, 16 of the sender's rank and 32 of MPI's tag. */
static int32_t context_of(uint64_t tag, uint64_t mask)
{
    return mask >> MPICH_SOURCE_SHIFT == UINT64_C(0xffff0000)
               ? (int32_t)(tag >> MPICH_CONTEXT_SHIFT)
               : -1;
}

static int op_number(handle_t op)
{
    return (op & ~(handle_t)OP_INDEX) == OP_KIND ? (int)(op & OP_INDEX) : -1;
}

bool abi_take_mpich(const char *version)
{
    request_is_complete = (int (*)(handle_t))symbol_find("PMPIX_Request_is_complete");
    stream_progress = (int (*)(handle_t))symbol_find("PMPIX_Stream_progress");
    if (!request_is_complete || !stream_progress ||
        !(strstr(version, "MPICH") || strstr(version, "MVAPICH"))) {
        return false;
    }
    abi = (abi_t){.binding = "libmpifort",
                  .rank_flags = RANK_HAS_SHIM | RANK_IS_MPICH,
                  .handle_mask = UINT32_MAX,
                  .handle_shift = 0,
                  .status_size = 5 * sizeof(int),
                  .source_word = 2,
                  .tag_word = 3,
                  .error_word = 4,
                  .any_source = -2,
                  .no_process = -1,
                  .root = -3,
                  .lock_exclusive = 234,
                  .combiner_named = 1,
                  .cartesian = 2,
                  .graph = 1,
                  .other_error = 15,
                  .tag_limit_key = 0x64400001,
                  .in_place = (void *)-1,
                  .no_status = (status_t *)1,
                  .world = 0x44000000,
                  .self = 0x44000001,
                  .no_comm = 0x04000000,
                  .no_request = 0x2c000000,
                  .no_info = 0x1c000000,
                  .errors_are_fatal = 0x54000000,
                  .byte = 0x4c00010d,
                  .packed = 0x4c00010f,
                  .int64 = 0x4c00083a,
                  .no_type = 0x0c000000,
                  .max = 0x58000001,
                  .replace = 0x5800000d,
                  .no_op = 0x5800000e,
                  .null_op = 0x18000000,
                  .is_complete = is_complete,
                  .progress = progress,
                  .context_of = context_of,
                  .op_number = op_number,
                  .source_bits_to_defer = (uint64_t)UINT16_MAX << MPICH_SOURCE_SHIFT,
                  .has_session_comms = true};
    return true;
}
