/* What a run has left behind, by which a sweep tells whether rounds of main() are like launches. */
#ifndef CHAOS_RUN_RESIDUE_H
#define CHAOS_RUN_RESIDUE_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* The output counts only in a run with no fault, and only if --compare does not judge it. */
residue_t residue_find(const scene_t *scene);

#endif
