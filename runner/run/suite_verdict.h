/* Decides which failure of a suite's run counts, if any. A suite may expect a job to fail, and some
 * of its jobs may fail whatever chaos does. */
#ifndef CHAOS_RUN_SUITE_VERDICT_H
#define CHAOS_RUN_SUITE_VERDICT_H

#include "runner/run/suite.h"

/* Does it take a run with no fault to tell whether a fault caused what failed? */
bool suite_needs_control(const suite_run_t *run);

/* The result lists every job, and is otherwise that of the one whose failure counts, if any does.
 * `control` is such a result with no fault, or NULL. The caller owns the result. */
result_t *suite_judge(const suite_run_t *run, const result_t *control);

#endif
