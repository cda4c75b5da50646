#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "pool_exhausted",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "a memory pool cannot grow: once (times=1), for a time, or for good",
        .points = "ucs/mpool/grow",
        .parameters = "pool for",
        .job = "flood",
        .typical = "pool=mm_recv_desc after=1",
    },
    {
        .name = "reg_fail",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "memory registration fails",
        .points = "uct/md/reg",
        .parameters = "for",
        .job = "rma",
        .typical = "rank=0",
    },
    {
        .name = "dereg_fail",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "memory deregistration fails",
        .points = "uct/md/dereg",
        .parameters = "for",
        .job = "rma",
        .typical = "rank=0",
    },
    {
        .name = "spoil_dereg",
        .class = CLASS_VIOLATION,
        .action = ACTION_CORRUPT,
        .help = "hand the deregistration a spoiled memory handle",
        .points = "uct/md/dereg",
        .job = "rma",
        .typical = "rank=0",
    },
    {
        .name = "delay_rcache_gc",
        .class = CLASS_LEGAL,
        .action = ACTION_HOLD,
        .help = "leave unmapped regions on the registration cache's garbage list",
        .points = "ucs/rcache/gc",
        .job = "remap",
    },
    {
        .name = "age_fifo",
        .class = CLASS_LEGAL,
        .action = ACTION_AGE,
        .help = "move an empty shared-memory FIFO's counters `by` entries ahead",
        .points = "uct/mm/fifo/drained",
        .parameters = "by",
        .defaults = "by=16777216 times=16",
        .job = "p2p",
    },
};

FAULT_FAMILY(memory, "Memory", faults);
