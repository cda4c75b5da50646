/* The report on a job in which a rank crashed, aborted or found wrong data. */
#ifndef CHAOS_DIAGNOSE_ENDING_H
#define CHAOS_DIAGNOSE_ENDING_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* `rank` was the first to end badly; the result has its verdict already. */
void explain_ending(const scene_t *scene, int32_t rank, result_t *result);

#endif
