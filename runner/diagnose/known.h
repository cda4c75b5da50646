/* Recognises the known bugs of UCX and Open MPI. Users ignore what is known, so a match rests on
 * evidence alone: the releases, the frames and the ranks' state. Each bug is a row of one table. */
#ifndef CHAOS_DIAGNOSE_KNOWN_H
#define CHAOS_DIAGNOSE_KNOWN_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* The scenario of the bug that this bad end is, or NULL. */
const char *known_bug(const scene_t *scene, const result_t *result);

#endif
