/* Puts a diagnosis into the result. Each of these adds `culprits`, `stacks`,
 * `explanation` and `signature`. */
#ifndef CHAOS_DIAGNOSE_EXPLAIN_H
#define CHAOS_DIAGNOSE_EXPLAIN_H

#include "runner/diagnose/blame.h"

/* For a job that hung, timed out or is being inspected. Also adds `cause`,
 * `waits`, `pending` and `graph`. */
void explain_waiting(const scene_t *scene, const char *verdict, json_t *result);

/* For a job in which `rank` was the first to end badly. */
void explain_ending(const scene_t *scene, int32_t rank, const char *verdict, json_t *result);

/* The lines under a culprit that say why, each led by `indent`. */
char *explain_culprit(const blame_t *blame, int32_t rank, const char *indent);

/* Adds `waits`, `pending` and `graph`. */
void explain_pending(const blame_t *blame, json_t *result);

/* file:line of the call that the thread is in, or NULL. The caller frees it.
 * With tid 0, any thread's. */
char *explain_call_site(const scene_t *scene, int32_t rank, int32_t tid, const char *field);

#endif
