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
    },
    {
        .name = "freeze_rank",
        .class = CLASS_FAILURE,
        .action = ACTION_FREEZE,
        .help = "stop the whole rank at any point, with SIGSTOP",
        .points = "*",
        .defaults = "point=ucp/*/recv rank=0",
        .job = "p2p",
        .typical = "nth=5",
    },
};

FAULT_FAMILY(process, "Ranks", faults);
