/* Outages: how long they took to notice and to get over, and who did not recover. */
#ifndef CHAOS_DIAGNOSE_RECOVERY_H
#define CHAOS_DIAGNOSE_RECOVERY_H

#include "runner/diagnose/scene.h"

/* Adds those of this life to those of the earlier ones. */
void recovery_add_outages(const scene_t *scene, result_t *result);
/* Adds them to the explanation. After an outage, a hang is that of a process which went on waiting.
 */
void explain_recovery(const scene_t *scene, result_t *result);
void recovery_add_timeline(result_t *result);

#endif
