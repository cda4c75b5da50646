#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "slow_file",
        .class = CLASS_LEGAL,
        .action = ACTION_PAUSE,
        .help = "hold a rank before a call on a file, or with point=file/leave after it",
        .real = "a call on NFS or Lustre waits for a busy server, for seconds at times",
        .assumption = "this rank's call on the file comes before or after the other rank's, with "
                      "nothing to order them",
        .remedy = "let one rank create, change or remove the file, and put a barrier between that "
                  "and the others' calls",
        .points = "file/enter file/leave",
        .parameters = "for until",
        .defaults = "point=file/enter for=5ms",
        .job = "writer",
        .typical = "rank=1 times=8",
        .if_unreached = "the program must use such a file after it has started MPI",
    },
    {
        .name = "late_write",
        .class = CLASS_LEGAL,
        .action = ACTION_POSTPONE,
        .help = "what MPI-IO writes reaches the file only at MPI_File_sync or MPI_File_close",
        .real = "the client of NFS or PanFS keeps written data in its own cache",
        .assumption =
            "another rank sees what MPI-IO has written before the writer has synchronised the file",
        .remedy = "call MPI_File_sync, MPI_Barrier and MPI_File_sync between the write and the "
                  "read, or close and reopen the file",
        .points = "mpi/file/write",
        .job = "mpi_io",
        .if_unreached = "the program must write with MPI-IO, at an offset or at its own pointer, "
                        "and not in atomic mode",
    },
    {
        .name = "split_hosts",
        .class = CLASS_LEGAL,
        .action = ACTION_CONFIGURE,
        .help =
            "divide the ranks among `hosts` pretended hosts; `layout` is blocks, cyclic or uneven",
        .real = "a batch system gives a job several nodes, each with its own name, memory and /tmp",
        .assumption = "all ranks are on one host, or lie on their hosts in one order",
        .remedy = "keep shared files on a shared file system, and ask MPI_Comm_split_type which "
                  "ranks are on this host",
        .points = "host/start",
        .parameters = "hosts layout",
        .defaults = "hosts=2 layout=blocks",
        .job = "collectives",
        .by_hand = true,
    },
    {
        .name = "clock_skew",
        .class = CLASS_LEGAL,
        .action = ACTION_SKEW,
        .help = "a rank's clock moves on by `jump` as the program reads it",
        .real = "ranks read their clocks at different moments, so in a long run a threshold falls "
                "between two readings",
        .assumption = "all ranks' clocks pass a threshold at the same step",
        .remedy =
            "let one rank read the clock and broadcast its decision, or reduce the times first",
        .points = "clock/read",
        .parameters = "jump",
        .defaults = "jump=25h",
        .job = "timed",
        .typical = "rank=0 nth=2",
        .if_unreached = "the program must read the time after it has started MPI",
    },
    {
        .name = "small_tag_limit",
        .class = CLASS_LEGAL,
        .action = ACTION_LIMIT,
        .help =
            "MPI_TAG_UB is `limit`, and a larger tag is an error; the standard allows limit=32767",
        .real = "Intel MPI 2021 over UCX has an MPI_TAG_UB of 524,287 (Trilinos, issue 10139)",
        .assumption = "a tag may be as large as this MPI happens to allow",
        .remedy = "keep tags at or below 32,767, or below the attribute MPI_TAG_UB; put larger "
                  "numbers into the message",
        .points = "mpi/tag",
        .parameters = "limit",
        .defaults = "limit=524287",
        .job = "p2p",
        .if_unreached = "the program must send or receive, under Open MPI or MPICH",
    },
};

FAULT_FAMILY(machine, "What a production machine does", faults);
