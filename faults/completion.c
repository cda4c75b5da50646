#include "faults/catalogue.h"

static const char completion_advice[] =
    "only zero-copy operations, gets and fetching atomics carry a completion: use larger messages";

static const fault_t faults[] = {
    {
        .name = "delay_completion",
        .class = CLASS_LEGAL,
        .action = ACTION_HOLD,
        .help = "hold a UCT completion back, and all later ones on its endpoint",
        .real = "a network adapter reports a completion some time after the operation",
        .points = "uct/completion/*",
        .parameters = "for",
        .defaults = "for=5ms",
        .job = "p2p",
        .if_unreached = completion_advice,
    },
    {
        .name = "error_completion",
        .class = CLASS_FAILURE,
        .action = ACTION_FAIL,
        .help = "complete a UCT operation with an I/O error",
        .points = "uct/completion/*",
        .job = "p2p",
        .typical = "rank=1 nth=1",
        .if_unreached = completion_advice,
    },
    {
        .name = "drop_completion",
        .class = CLASS_VIOLATION,
        .action = ACTION_DROP,
        .help = "lose a UCT completion",
        .points = "uct/completion/*",
        .job = "p2p",
        .typical = "rank=1 nth=1",
        .if_unreached = completion_advice,
    },
    {
        .name = "double_completion",
        .class = CLASS_VIOLATION,
        .action = ACTION_DUPLICATE,
        .help = "invoke a UCT completion twice",
        .points = "uct/completion/*",
        .job = "p2p",
        .typical = "rank=1 nth=1",
        .if_unreached = completion_advice,
    },
};

FAULT_FAMILY(completion, "Completions", faults);
