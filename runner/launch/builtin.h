/* The jobs and scenarios that come with the tool, by name. */
#ifndef CHAOS_LAUNCH_BUILTIN_H
#define CHAOS_LAUNCH_BUILTIN_H

#include "mpi-jobs/jobs.h"
#include "runner/base/list.h"

const job_t *job_find(const char *name, problem_t *problem);
/* Its path, which the caller frees. */
char *scenario_find(const char *name, problem_t *problem);
strings_t scenario_names(void);

#endif
