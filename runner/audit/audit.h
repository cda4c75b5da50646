/* The part of audit_mpi and watch_memory that needs the traces of all ranks: types that do not
 * match, loads from pending buffers, and races in windows. */
#ifndef CHAOS_AUDIT_AUDIT_H
#define CHAOS_AUDIT_AUDIT_H

#include "runner/diagnose/scene.h"

/* Once the job has ended. A breach makes a good verdict `corrupt`, and is added to the explanation
 * of a bad one. */
void audit_judge(const scene_t *scene, bool is_trial, result_t *result);

/* Does it judge this schedule? Its job must then end after each trial. */
bool audit_applies(const schedule_t *schedule);

#endif
