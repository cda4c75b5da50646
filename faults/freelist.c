#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "race_freelist",
        .class = CLASS_LEGAL,
        .action = ACTION_RACE,
        .help = "widen the window inside a free-list return, and check the list's integrity",
        .real = "the scheduler takes the core from a thread at any instruction",
        .points = "ucs/mpool/put/window pml/persistent/free",
        .parameters = "for pool",
        .defaults = "for=2ms times=200",
        .job = "threads",
    },
    {
        .name = "shuffle_freelist",
        .class = CLASS_LEGAL,
        .action = ACTION_SHUFFLE,
        .help = "return an object to a random place in its list, so that reuse is shuffled",
        .real = "objects return in the order in which their operations complete, which varies",
        .points = "ucs/mpool/put",
        .parameters = "pool",
        .job = "p2p",
    },
    {
        .name = "poison_freelist",
        .class = CLASS_LEGAL,
        .action = ACTION_POISON,
        .help =
            "keep a returned object in quarantine, poisoned, and check that nobody writes to it",
        .real = "another operation reuses a returned object and overwrites it",
        .points = "ucs/mpool/put",
        .parameters = "pool",
        .job = "p2p",
    },
    {
        .name = "audit_freelist",
        .class = CLASS_LEGAL,
        .action = ACTION_AUDIT,
        .help =
            "check that no Fortran handle leads to a persistent request that returns to its list",
        .real = "it changes nothing, and only checks",
        .points = "pml/persistent/return",
        .job = "persistent",
        .by_hand = true,
    },
    {
        .name = "double_put",
        .class = CLASS_VIOLATION,
        .action = ACTION_DUPLICATE,
        .help = "return an object to its pool twice",
        .points = "ucs/mpool/put",
        .parameters = "pool",
        .job = "p2p",
        .typical = "rank=0 pool=ucp_requests nth=5",
    },
};

FAULT_FAMILY(freelist, "Free lists", faults);
