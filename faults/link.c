#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "backpressure",
        .class = CLASS_LEGAL,
        .action = ACTION_REFUSE,
        .help = "answer NO_RESOURCE to a send, RMA, atomic or flush, and queue what follows",
        .real = "a shared-memory FIFO, a socket buffer or a send queue is full until the peer "
                "drains it",
        .points = "ucp/*/send uct/ep/*",
        .parameters = "for",
        .defaults = "for=5ms",
        .job = "p2p",
        .typical = "every=11",
    },
    {
        .name = "pending_busy",
        .class = CLASS_LEGAL,
        .action = ACTION_REFUSE_ONCE,
        .help = "refuse an operation, then answer BUSY from pending_add so that it is retried",
        .real = "the peer frees a slot between the refused send and pending_add",
        .points = "ucp/*/send uct/ep/*",
        .job = "p2p",
        .typical = "every=3",
    },
    {
        .name = "delay_link",
        .class = CLASS_LEGAL,
        .action = ACTION_CLOG,
        .help = "clog every lane of every worker from one rank to its peer",
        .real = "congestion on the path between two ranks",
        .points = "ucp/*/send uct/ep/*",
        .parameters = "for",
        .defaults = "for=10ms",
        .job = "collectives",
        .typical = "rank=0 every=10",
    },
    {
        .name = "stall_flush",
        .class = CLASS_LEGAL,
        .action = ACTION_STALL_PEER,
        .help = "while a rank flushes, its peer stops progressing",
        .real = "the peer computes, or has lost its core",
        .points = "ucp/flush/epoch",
        .parameters = "for",
        .defaults = "for=100ms",
        .job = "rma",
        .typical = "rank=0 nth=2",
        .if_unreached = "it needs a put or a get to another rank",
    },
};

FAULT_FAMILY(link, "Endpoints and links", faults);
