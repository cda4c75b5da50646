/* What happened before the end: the timeline, and a survey's coverage. */
#ifndef CHAOS_DIAGNOSE_HISTORY_H
#define CHAOS_DIAGNOSE_HISTORY_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* The last messages and firings around the culprits. */
void result_add_timeline(const scene_t *scene, result_t *result);
/* The result has its verdict and its culprits already. */
void result_add_coverage(const scene_t *scene, result_t *result);

#endif
