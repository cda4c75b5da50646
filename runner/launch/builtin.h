/* The jobs and scenarios that come with the tool, by name. */
#ifndef CHAOS_LAUNCH_BUILTIN_H
#define CHAOS_LAUNCH_BUILTIN_H

#include "mpi-jobs/jobs.h"
#include "runner/base/list.h"
#include "runner/parse/schedule.h"

const job_t *job_find(const char *name, problem_t *problem);
/* Its path, which the caller frees. */
char *scenario_find(const char *name, problem_t *problem);
strings_t scenario_names(void);

/* Of its program, as built for the MPI of this schedule. The caller frees it. */
char *job_path(const job_t *job, const schedule_t *schedule);

#endif
