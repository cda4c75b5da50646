/* After io_error: is a file left without bytes that the job meant it to have? */
#ifndef CHAOS_RUN_LOSSES_H
#define CHAOS_RUN_LOSSES_H

#include "runner/diagnose/scene.h"

/* If so, `reason` says which, and `site` names the write. */
bool losses_find(const scene_t *scene, site_name_t *site, problem_t *reason);

#endif
