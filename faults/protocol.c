#include "faults/catalogue.h"

#define CHOICE                                                                                     \
    .class = CLASS_LEGAL, .action = ACTION_CONFIGURE, .points = "ucp/init", .job = "active_messages"

static const fault_t faults[] = {
    {
        CHOICE,
        .name = "always_rendezvous",
        .help = "send even the smallest message by rendezvous",
        .real = "UCX takes its thresholds from the hardware, and sites set their own",
        .assumption = "a small message is sent eagerly",
        .remedy = "post the receive first, or use a non-blocking send",
        .settings = "RNDV_THRESH=1",
    },
    {
        CHOICE,
        .name = "never_rendezvous",
        .help = "send even the largest message eagerly, in many fragments",
        .real = "UCX takes its thresholds from the hardware, and sites set their own",
        .settings = "RNDV_THRESH=inf",
    },
    {
        CHOICE,
        .name = "rendezvous_by_put",
        .help = "the sender writes rendezvous data",
        .real = "UCX chooses so where the receiver cannot fetch, as with some GPU memory",
        .settings = "RNDV_SCHEME=put_zcopy",
    },
    {
        CHOICE,
        .name = "rendezvous_by_messages",
        .help = "rendezvous data goes in active messages",
        .real = "UCX chooses so on a transport with no RDMA",
        .settings = "RNDV_SCHEME=am",
    },
    {
        CHOICE,
        .name = "always_zero_copy",
        .help = "send even small messages straight from the user's buffer",
        .real = "the zero-copy threshold is low where registration is cheap",
        .settings = "ZCOPY_THRESH=1",
    },
    {
        CHOICE,
        .name = "old_protocols",
        .help = "use the first version of UCP's protocols",
        .real = "it is the default up to UCX 1.15, and sites still set it",
        .settings = "PROTO_ENABLE=n",
        .newest_ucx = 20,
        .if_unreached = "it needs UCX 1.20 or older: later releases have lost part of that version",
    },
    {
        CHOICE,
        .name = "new_protocols",
        .help = "use the second version of UCP's protocols",
        .real = "it is the default from UCX 1.16 on",
        .settings = "PROTO_ENABLE=y",
        .oldest_ucx = 16,
        .if_unreached = "it needs UCX 1.16 or later: before, that version is an experiment",
    },
};

FAULT_FAMILY(protocol, "UCX's own choices", faults);
