/* Every rank's waits and pending state, and the wait-for graph, as a result has them. */
#ifndef CHAOS_DIAGNOSE_PENDING_H
#define CHAOS_DIAGNOSE_PENDING_H

#include "runner/diagnose/blame.h"
#include "runner/model/result.h"

/* Adds `waits`, `pending` and `graph`. */
void explain_pending(const blame_t *blame, result_t *result);
/* file:line of the call that the thread is in, or "". With tid 0, any thread's. The scene owns it.
 */
const char *explain_call_site(const scene_t *scene, int32_t rank, int32_t tid);

#endif
