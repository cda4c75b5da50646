#include "mpi-jobs/jobs.h"

/* The launcher would otherwise end the survivor along with its peer. */
#define SURVIVES "OMPI_MCA_orte_enable_recovery=1 UCX_SOCKADDR_TLS_PRIORITY=tcp UCX_TLS=tcp,self"

const job_t job_table[] = {
    {.name = "alltoall", .default_np = 4,
     .help = "all-to-all on an intercommunicator, with rendezvous sizes"},
    {.name = "p2p", .default_np = 2,
     .help = "point-to-point on both sides of each protocol threshold"},
    {.name = "send_modes", .default_np = 2,
     .help = "standard, synchronous, buffered and ready sends, and a strided type"},
    {.name = "probe", .default_np = 3,
     .help = "probes, matched probes and wildcards, checking the order of messages"},
    {.name = "persistent", .default_np = 2, .help = "persistent sends and receives in a ring"},
    {.name = "collectives", .default_np = 4,
     .help = "blocking and non-blocking collectives, also on a split communicator"},
    {.name = "rma", .default_np = 2, .help = "puts and gets with flush, on an MPI_Win_create window"},
    {.name = "rma_sync", .default_np = 3,
     .help = "RMA under fence, post-start-complete-wait, and locks"},
    {.name = "threads", .default_np = 2,
     .help = "threads that exchange messages under MPI_THREAD_MULTIPLE"},
    {.name = "remap", .default_np = 2, .settings = "UCX_PROTO_ENABLE=y",
     .help = "large messages from buffers that are unmapped after each use"},
    {.name = "flood", .default_np = 2,
     .help = "thousands of messages sent before any receive is posted"},
    {.name = "checkpoint", .default_np = 2,
     .help = "writes a file between collectives, for libfiu's POSIX points"},
    {.name = "ucp_flush", .default_np = 2, .max_np = 2,
     .help = "plain UCP: non-blocking gets, then ucp_worker_flush"},
    {.name = "ucp_client_server", .default_np = 2, .max_np = 2, .settings = SURVIVES,
     .help = "plain UCP: a listener and a client that handle each other's errors"},
    {.name = "threads_unlocked", .default_np = 2, .shows_bug = true,
     .help = "wrong: threads lock MPI, except for the call that frees a request"},
    {.name = "tool_thread", .default_np = 2, .shows_bug = true,
     .help = "wrong: a watchdog thread progresses a single-threaded MPI"},
    {.name = "tool_thread_multiple", .program = "tool_thread", .argument = "multiple",
     .default_np = 2, .help = "the same watchdog under MPI_THREAD_MULTIPLE"},
    {.name = "get_accumulate", .default_np = 2, .shows_bug = true,
     .help = "swaps a block with MPI_Get_accumulate, which Open MPI 4 does unsafely"},
    {.name = "fortran_handles", .program = "persistent", .argument = "handles",
     .default_np = 2, .help = "persistent requests that are given Fortran handles"},
    {.name = "persistent_threads", .default_np = 2, .shows_bug = true,
     .help = "starts and frees persistent requests while another thread progresses"},
};

const size_t job_count = sizeof(job_table) / sizeof(job_table[0]);
