/* The bridge to libfiu, in both directions. */
#ifndef CHAOS_RUNTIME_FIU_H
#define CHAOS_RUNTIME_FIU_H

#include "protocol/plan.h"

/* Puts the plan's `fiu` SPECs in charge of the libfiu points that they name. */
void fiu_bridge_drive(const plan_t *plan);

/* With --fiu: enables chaos/<fault> for each SPEC that was asked for, and
 * listens to fiu-ctrl. */
void fiu_bridge_open(const plan_t *plan);

bool fiu_bridge_is_armed(const spec_t *spec);

#endif
