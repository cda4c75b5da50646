/* Pairs each traced receive with its send, by MPI's rule that messages with one envelope keep their
 * order, and compares the types of those and of collectives. */
#ifndef CHAOS_AUDIT_MATCHING_H
#define CHAOS_AUDIT_MATCHING_H

#include "runner/audit/traces.h"

typedef struct {
    GHashTable *partners; /* from an event to an act_t; none where the pairing is not sure */
    LIST_OF(act_t) unreceived;
} matching_t;

matching_t matching_create(traces_t *traces);
void matching_clear(matching_t *matching);

/* For a receive or a probe, and for a synchronous send. Its event is NULL if there is none. */
act_t matching_partner(const matching_t *matching, const trace_event_t *event);

/* Is that the very message? Threads may have been in another order than their events. */
static inline bool matching_is_sure(act_t act, act_t partner)
{
    return partner.event && (partner.event->tag < 0 ||
                             (!act.trace->head.has_threads && !partner.trace->head.has_threads));
}

bool matching_find_mismatch(const matching_t *matching, traces_t *traces, breach_report_t *report);

/* It is the same for all members of a collective. */
uint64_t matching_key_of_collective(const trace_event_t *event);

#endif
