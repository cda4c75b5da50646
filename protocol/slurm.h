/* Slurm's word on how many tasks each node has, as in 28(x8),4. */
#ifndef CHAOS_PROTOCOL_SLURM_H
#define CHAOS_PROTOCOL_SLURM_H

#include "protocol/plan.h"

#include <stdlib.h>

enum { ALL_NODES = -1 };

/* The tasks on one node, counted from 0, or on all. 0 if `layout` does not say. */
static inline int slurm_tasks(const char *layout, long node)
{
    long total = 0, first = 0;

    for (char *rest; layout && *layout; layout = rest + (*rest == ',')) {
        long tasks = strtol(layout, &rest, 10), nodes = 1;
        if (rest[0] == '(' && rest[1] == 'x') {
            nodes = strtol(rest + 2, &rest, 10);
            rest += *rest == ')';
        }
        if (tasks < 1 || tasks > MAX_RANKS || nodes < 1 || nodes > MAX_RANKS) {
            return 0;
        }
        if (node >= first && node < first + nodes) {
            return (int)tasks;
        }
        first += nodes;
        total += tasks * nodes;
    }
    return node == ALL_NODES && total <= MAX_RANKS ? (int)total : 0;
}

#endif
