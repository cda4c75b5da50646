#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "partition",
        .class = CLASS_FAILURE,
        .action = ACTION_SILENCE,
        .help = "cut a rank off from `peer`, or from all, with no reset; `direction` is in, out or "
                "both",
        .points = "*",
        .parameters = "for direction",
        .defaults = "point=ucp/*/recv rank=0 for=3s",
        .job = "p2p",
        .typical = "nth=5 for=300ms",
        .transport = TRANSPORT_TCP,
        .passes = true,
    },
    {
        .name = "lane_down",
        .class = CLASS_FAILURE,
        .action = ACTION_SILENCE,
        .help = "silence a rank's tcp connections over one `device`, for good or for a time",
        .points = "*",
        .parameters = "for device",
        .defaults = "point=ucp/*/recv rank=0 for=forever device=" FIRST_OWN_DEVICE,
        .job = "p2p",
        .typical = "nth=5 for=300ms",
        .transport = TRANSPORT_TCP2,
        .passes = true,
    },
    {
        .name = "io_error",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "a write to a file that `path` matches fails; with `bytes` it is only cut short",
        .points = "file/write file/sync file/rename",
        .parameters = "errno for bytes",
        .defaults = "point=file/write errno=ENOSPC",
        .job = "writer",
        .typical = "rank=0 nth=2",
        .if_unreached = "the program must write such a file after it has started MPI or UCP",
        .passes = true,
    },
    {
        .name = "mpi_error",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "an MPI call that `name` matches fails through its error handler, with the class "
                "`value` or MPI_ERR_OTHER",
        .points = "mpi/call",
        .parameters = "name value",
        .job = "collectives",
        .typical = "rank=1 nth=3",
        .if_unreached = "the program must make such a call, under Open MPI or MPICH",
        .passes = true,
    },
    {
        .name = "audit_ucp",
        .class = CLASS_LEGAL,
        .action = ACTION_CHECK,
        .help = "check the endpoints, remote keys, requests and buffers of a program that calls "
                "UCP itself",
        .real = "UCP frees a closed endpoint, and reads a buffer at any time until its request "
                "completes",
        .points = "ucp/own/worker",
        .job = "active_messages",
        .if_unreached = "the program must make a UCP worker of its own",
    },
};

FAULT_FAMILY(outage, "Failures that pass", faults);
