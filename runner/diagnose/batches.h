/* Completes the ranks' output files with the lines of protocol/batch.h. */
#ifndef CHAOS_DIAGNOSE_BATCHES_H
#define CHAOS_DIAGNOSE_BATCHES_H

#include "runner/diagnose/scene.h"

/* Once the job has stopped, and before anything reads its output. A second call does nothing. */
void batches_recover(const scene_t *scene);

#endif
