/* Oracles judge a run that ended well, by what it left behind. Each is a row of one table. */
#ifndef CHAOS_RUN_ORACLE_H
#define CHAOS_RUN_ORACLE_H

#include "runner/compare/baseline.h"
#include "runner/model/result.h"
#include "runner/parse/schedule.h"

typedef struct {
    const schedule_t *schedule;
    const char *run_dir;
    const char *work_dir; /* where the job started; NULL for the present directory */
    baseline_t *baseline;
} remains_t;

/* Refuses settings that no oracle can work with. */
bool oracles_check(const schedule_t *schedule, bool is_sweep, problem_t *problem);
/* Does any judge this schedule? Its job must then end after each trial. */
bool oracles_apply(const schedule_t *schedule);
/* The first that objects makes the verdict `corrupt`. */
void oracles_judge(const remains_t *remains, result_t *result);

#endif
