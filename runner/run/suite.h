/* Runs a command that starts jobs by itself. Each of its launchers becomes a `chaos take-up`, which
 * runs that job with the suite's faults. */
#ifndef CHAOS_RUN_SUITE_H
#define CHAOS_RUN_SUITE_H

#include "runner/run/session.h"

/* What one run of a suite has left. It owns its results. */
typedef struct {
    const char *directory;
    result_t *whole; /* by the command's exit status and the oracles alone */
    bool has_passed; /* the command exited 0 */
    LIST_OF(result_t *) jobs;
} suite_run_t;

/* No process of it is left afterwards. `directory` must outlive the run. */
suite_run_t suite_run(const schedule_t *schedule, const char *directory,
                      const session_options_t *options);

void suite_run_clear(suite_run_t *run);

#endif
