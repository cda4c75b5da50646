/* The variables that put a job on UCX, under the injector. */
#ifndef CHAOS_LAUNCH_ENVIRONMENT_H
#define CHAOS_LAUNCH_ENVIRONMENT_H

#include "mpi-jobs/jobs.h"
#include "runner/launch/command.h"

/* A job that expects an outage gets these, so that it notices one in seconds and not in minutes. */
#define SHORT_TIMEOUTS                                                                             \
    "UCX_KEEPALIVE_INTERVAL=200ms UCX_TCP_USER_TIMEOUT=1s UCX_TCP_KEEPIDLE=1s "                    \
    "UCX_TCP_KEEPINTVL=1s UCX_TCP_KEEPCNT=1"

/* NAME=VALUE, to lay over the caller's environment. `job` may be NULL. */
strings_t environment_build(const schedule_t *schedule, const placement_t *placement,
                            const job_t *job);

/* Those under which a suite's launchers hand their jobs over. */
strings_t environment_of_suite(const schedule_t *schedule, const placement_t *placement);

/* Those of a --check. `journal` may be NULL. */
strings_t environment_of_check(const char *run_dir, const char *journal);

#endif
