/* A finding's files, and the work that makes it small and reliable. */
#ifndef CHAOS_SWEEP_FINDINGS_H
#define CHAOS_SWEEP_FINDINGS_H

#include "runner/model/sweep.h"
#include "runner/sweep/shrink.h"
#include "runner/sweep/space.h"

/* The folder for the sweep's next finding, which does not exist yet. The caller frees it. */
char *finding_new_home(const char *sweep_dir);

/* Describes the finding by this schedule and result, and writes it to its `dir`. A trial's result,
 * which has no directory, gets one there. With no result, the finding keeps the run that it has. */
bool finding_save(finding_t *finding, const schedule_t *schedule, const result_t *result,
                  problem_t *problem);

/* Writes only finding.json again. */
bool finding_amend(const finding_t *finding, problem_t *problem);

/* Shrinks and rates each finding that has not been yet, within about `time`. */
void findings_refine(executor_t *executor, const space_t *space, findings_t *findings,
                     uint64_t time, shrink_manner_t manner);

#endif
