/* A rank that frees the request of a send can learn of its end only from the receiver. This finds
 * a buffer that was used again before any such news could have come. */
#ifndef CHAOS_AUDIT_FREED_SENDS_H
#define CHAOS_AUDIT_FREED_SENDS_H

#include "runner/audit/clocks.h"
#include "runner/audit/matching.h"

typedef struct freed_sends freed_sends_t;

/* NULL if no such buffer was used again. `clocks` has one for each trace. */
freed_sends_t *freed_sends_create(traces_t *traces, const matching_t *matching,
                                  vector_clock_t *const *clocks);
void freed_sends_free(freed_sends_t *sends);

/* Takes every event of every trace, in an order in which they can have happened. */
bool freed_sends_play(freed_sends_t *sends, act_t act, breach_report_t *report);

#endif
