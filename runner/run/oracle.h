/* Oracles judge a run that ended well, by what it left behind. Each is a row of one table. */
#ifndef CHAOS_RUN_ORACLE_H
#define CHAOS_RUN_ORACLE_H

#include "runner/compare/baseline.h"
#include "runner/diagnose/scene.h"
#include "runner/model/result.h"
#include "runner/parse/schedule.h"
#include "runner/workspace/workspace.h"

typedef struct {
    const schedule_t *schedule;
    const char *run_dir;
    const workspace_t *workspace; /* NULL if the job's writes stay */
    baseline_t *baseline;
    uint64_t stamp;       /* from oracles_prepare() */
    const scene_t *scene; /* NULL for a suite */
} remains_t;

/* Refuses settings that no oracle can work with. */
bool oracles_check(const schedule_t *schedule, problem_t *problem);

/* Does any judge this schedule? Its job must then end after each trial. */
bool oracles_apply(const schedule_t *schedule);

/* Before the job starts, once the run's output folder exists. */
uint64_t oracles_prepare(const schedule_t *schedule, const char *run_dir);

/* The first that objects makes the verdict `corrupt`; one that cannot judge makes it `untested`.
 * The doubts that the job's processes have reported are added to the result too. */
void oracles_judge(const remains_t *remains, result_t *result);

#endif
