/* The verdict on a scene: which bad event came first, if any. */
#ifndef CHAOS_DIAGNOSE_JUDGE_H
#define CHAOS_DIAGNOSE_JUDGE_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* Sets the verdict and explains it. The result's firings are counted already. */
void judge(const scene_t *scene, result_t *result);
/* Is this end a bug, under the worst class of fault that fired? */
bool judge_is_bug(const scene_t *scene, const result_t *result);

/* Has a failure ended an MPI job that must recover, in a way that is no bug? */
bool judge_needs_restart(const scene_t *scene, const result_t *result);

#endif
