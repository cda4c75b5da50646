/* The wait-for graph. Its first nodes are the ranks. A wait for many ranks goes
 * through one extra node that all such waiters share, so the graph's size
 * stays linear in theirs. */
#ifndef CHAOS_DIAGNOSE_GRAPH_H
#define CHAOS_DIAGNOSE_GRAPH_H

#include "runner/diagnose/waits.h"

typedef struct {
    int32_t *targets;
    size_t count;
    bool is_awaited;
    int32_t component; /* nodes that wait on each other share one */
    bool is_stuck;     /* its component waits on nothing outside itself */
    int32_t group;     /* for a rank in a collective, that collective's node */
    size_t group_size; /* for that node, how many ranks are in it */
    size_t in_cycle;   /* and how many of those are in the cycle being judged */
} node_t;

typedef struct {
    node_t *nodes;
    size_t count;
} graph_t;

/* A rank marked in `is_root` gets no edges: its trouble is its own. */
graph_t graph_build(const scene_t *scene, const waits_t *waits, const bool *is_root);
void graph_clear(graph_t *graph);

/* Does `holder` hold a lock that stands in the way of this wait? */
bool lock_blocks(const scene_t *scene, const wait_t *wait, int32_t holder);

#endif
