/* From a scene to its result. The caller owns what these return. */
#ifndef CHAOS_DIAGNOSE_DIAGNOSE_H
#define CHAOS_DIAGNOSE_DIAGNOSE_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

result_t *result_diagnose(const scene_t *scene);
/* For a job that could not be run at all. */
result_t *result_untested(const schedule_t *schedule, const char *why);

#endif
