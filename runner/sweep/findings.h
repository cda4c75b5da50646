/* From a trial that showed a bug to a confirmed, shrunk finding with a test. */
#ifndef CHAOS_SWEEP_FINDINGS_H
#define CHAOS_SWEEP_FINDINGS_H

#include "runner/sweep/lane.h"
#include "runner/sweep/shrink.h"

/* Launches the schedule afresh on the idle lane. If that shows a bug too, it is
 * stored, unless its signature is among `known`; the caller then frees the
 * signature that is returned. NULL if it could not be confirmed. */
char *finding_confirm(lane_t *lane, const char *sweep_dir, const schedule_t *schedule,
                      const json_t *known, bool skips_gdb);

/* Shrinks and rates each finding that has not been yet, within about `time`. */
void findings_refine(const char *sweep_dir, uint64_t time, shrink_manner_t manner, bool skips_gdb);

#endif
