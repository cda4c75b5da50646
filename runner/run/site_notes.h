/* Reads what the ranks of a survey have noted of their call sites. */
#ifndef CHAOS_RUN_SITE_NOTES_H
#define CHAOS_RUN_SITE_NOTES_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* Adds the sites, the matches and the order. A run with faults gives only the sites
 * at which one fired, without their roles. */
void site_notes_read(const scene_t *scene, coverage_t *coverage);

#endif
