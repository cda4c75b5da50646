/* What the stages find of each other in a run's directory, which all hosts share. */
#ifndef CHAOS_LAYOUT_RUN_DIR_H
#define CHAOS_LAYOUT_RUN_DIR_H

#include <stdbool.h>

#include "protocol/plan.h"

#define LAUNCHER_OUTPUT "output/" CLIENT_OUTPUT

/* Of a suite: the runs of its jobs, in its directory; and what `chaos take-up` finds in its host
 * directory. */
#define JOBS_DIR          "jobs"
#define SUITE_FILE        "suite.chaos"
#define SUITE_ENVIRONMENT "environment"
#define SUITE_SKIPS_GDB   "no-gdb"
#define SUITE_IS_TRIAL    "trial"
/* In the directory of such a job: its result with every field, until the suite has read it. */
#define JOB_RESULT "result.internal"

/* An oracle will read the ranks' output, so none of it may be left out. */
#define WHOLE_OUTPUT_MARK "output/.whole"
/* The files that watchers and the command exchange. */
#define HOSTS_DIR   "hosts"
#define LIVE_SUFFIX ".live"

void run_dir_announce_end(const char *run_dir);
bool run_dir_end_announced(const char *run_dir);
/* Has a watcher on another host yet to clean up? */
bool run_dir_others_remain(const char *run_dir);

#endif
