/* The variables that put a job on UCX, under the injector. */
#ifndef CHAOS_LAUNCH_ENVIRONMENT_H
#define CHAOS_LAUNCH_ENVIRONMENT_H

#include "mpi-jobs/jobs.h"
#include "runner/launch/command.h"

/* NAME=VALUE, to lay over the caller's environment. `job` may be NULL. */
strings_t environment_build(const schedule_t *schedule, const placement_t *placement,
                            const job_t *job);

#endif
