/* Picks the culprits out of the wait-for graph. It goes by observed state
 * alone, never by which faults were asked for. */
#ifndef CHAOS_DIAGNOSE_BLAME_H
#define CHAOS_DIAGNOSE_BLAME_H

#include "runner/diagnose/collectives.h"
#include "runner/diagnose/graph.h"

/* The first that any rank has names the hang. */
typedef enum {
    CAUSE_NONE,
    CAUSE_DEAD,
    CAUSE_STOPPED,
    CAUSE_STALLED,
    CAUSE_BLOCKED,
    CAUSE_STARVED_WORKER,
    CAUSE_CONCURRENT_COLLECTIVES,
    CAUSE_LOST_COMPLETION,
    CAUSE_LOST_MESSAGE,
    CAUSE_BLOCKED_LINK,
    CAUSE_EXITED_EARLY,
    CAUSE_UNMATCHED_RECEIVE,
    CAUSE_UNMATCHED_SEND,
    CAUSE_LOCK_DEADLOCK,
    CAUSE_DEADLOCK,
    CAUSE_SKIPPED_COLLECTIVE,
    CAUSE_MISMATCHED_COLLECTIVE,
    CAUSE_SLOW,
    CAUSE_COUNT
} cause_t;

typedef struct {
    const scene_t *scene;
    waits_t waits;
    graph_t graph;
    disagreement_t disagreement; /* where that is the cause */
    cause_t *causes;             /* by rank */
    const wait_t **key_wait;     /* by rank: the wait that shows its cause, or NULL */
    cause_t cause;
} blame_t;

blame_t blame_assign(const scene_t *scene);
/* Its messages lie unread, since its polls of a window never progress UCX. */
bool blame_polls_no_worker(const blame_t *blame, int32_t rank);
void blame_clear(blame_t *blame);

const char *cause_name(cause_t cause);

#endif
