/* Says which of the program's assumptions a bad end has broken, where, and how that is usually
 * fixed. */
#ifndef CHAOS_DIAGNOSE_ASSUMPTION_H
#define CHAOS_DIAGNOSE_ASSUMPTION_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* Adds to the explanation of a bad end, if an audit failed, a thread was paused at a place, or a
 * fault that tests an assumption fired. */
void explain_assumption(const scene_t *scene, result_t *result);

#endif
