/* Runs a command that starts jobs by itself. Each of its launchers becomes a `chaos take-up`, which
 * runs that job with the suite's faults. */
#ifndef CHAOS_RUN_SUITE_H
#define CHAOS_RUN_SUITE_H

#include "runner/run/executor.h"

/* The result lists every job, and is otherwise that of the one whose failure counts, if any does.
 * It is saved in `directory`, and the caller owns it. */
result_t *suite_run(executor_t *executor, const schedule_t *schedule, const char *directory);

#endif
