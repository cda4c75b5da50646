#include "faults/catalogue.h"

static const fault_t faults[] = {
    {
        .name = "kill_rank",
        .class = CLASS_FAILURE,
        .action = ACTION_KILL,
        .help = "kill the rank at any point, with SIGKILL",
        .points = "*",
        .defaults = "point=ucp/*/recv rank=0",
        .job = "p2p",
        .typical = "nth=5",
        .passes = true,
    },
    {
        .name = "freeze_rank",
        .class = CLASS_FAILURE,
        .action = ACTION_FREEZE,
        .help = "stop the whole rank at any point, with SIGSTOP, for good or for a time",
        .points = "*",
        .parameters = "for",
        .defaults = "point=ucp/*/recv rank=0",
        .job = "p2p",
        .typical = "nth=5",
        .passes = true,
    },
};

FAULT_FAMILY(process, "Ranks", faults);
