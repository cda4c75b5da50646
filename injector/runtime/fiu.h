/* Lets libfiu arm and disarm our faults. Any thread may ask whether one is armed. */
#ifndef CHAOS_RUNTIME_FIU_H
#define CHAOS_RUNTIME_FIU_H

#include "protocol/plan.h"

/* With --fiu: enables chaos/<fault> for each SPEC that was asked for, and
 * listens to fiu-ctrl. */
void fiu_bridge_open(const plan_t *plan);

bool fiu_bridge_is_armed(const spec_t *spec);

#endif
