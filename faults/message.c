#include "faults/catalogue.h"

static const char ats_advice[] =
    "an ATS flows only for a large message that the receiver fetches itself, as over shared "
    "memory; over tcp, rendezvous goes by RTR: try dup_msg, delay_msg or drop_msg with msg=rtr or "
    "msg=atp";

static const fault_t faults[] = {
    {
        .name = "dup_ats",
        .class = CLASS_VIOLATION,
        .action = ACTION_DUPLICATE,
        .help = "deliver an ATS twice, at once or `for` later",
        .points = "ucp/rndv/ats/send",
        .parameters = "for",
        .job = "alltoall",
        .if_unreached = ats_advice,
        .by_hand = true,
    },
    {
        .name = "delay_ats",
        .class = CLASS_LEGAL,
        .action = ACTION_HOLD,
        .help = "hold an ATS back while both ranks go on progressing",
        .real = "latency in the network, which keeps the order on one endpoint",
        .points = "ucp/rndv/ats/send",
        .parameters = "for",
        .defaults = "for=10ms",
        .job = "alltoall",
        .if_unreached = ats_advice,
        .by_hand = true,
    },
    {
        .name = "drop_ats",
        .class = CLASS_VIOLATION,
        .action = ACTION_DROP,
        .help = "lose an ATS",
        .points = "ucp/rndv/ats/send",
        .job = "alltoall",
        .typical = "rank=1 nth=1",
        .if_unreached = ats_advice,
        .by_hand = true,
    },
    {
        .name = "delay_msg",
        .class = CLASS_LEGAL,
        .action = ACTION_HOLD,
        .help = "hold any active message back, and all later ones on its endpoint",
        .real = "latency in the network, which keeps the order on one endpoint",
        .points = "ucp/*/send",
        .parameters = "for until",
        .defaults = "for=2ms",
        .job = "p2p",
        .typical = "every=7",
    },
    {
        .name = "dup_msg",
        .class = CLASS_VIOLATION,
        .action = ACTION_DUPLICATE,
        .help = "deliver any active message twice, at once or `for` later",
        .points = "ucp/*/send",
        .parameters = "for",
        .job = "p2p",
        .typical = "rank=0 msg=eager nth=3",
    },
    {
        .name = "drop_msg",
        .class = CLASS_VIOLATION,
        .action = ACTION_DROP,
        .help = "lose any active message",
        .points = "ucp/*/send",
        .job = "p2p",
        .typical = "rank=0 msg=rts nth=1",
    },
    {
        .name = "reorder_msg",
        .class = CLASS_VIOLATION,
        .action = ACTION_REORDER,
        .help = "let later messages overtake this one for a time",
        .points = "ucp/*/send",
        .parameters = "for",
        .defaults = "for=20ms",
        .job = "probe",
        .typical = "rank=1 msg=eager nth=2",
    },
    {
        .name = "corrupt_msg",
        .class = CLASS_VIOLATION,
        .action = ACTION_CORRUPT,
        .help = "flip a bit in an active message: in its last byte, or at `offset`",
        .points = "ucp/*/send",
        .parameters = "offset",
        .job = "p2p",
        .typical = "rank=0 msg=eager size=1k- nth=1",
    },
};

FAULT_FAMILY(message, "Active messages", faults);
