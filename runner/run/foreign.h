/* Jobs that chaos did not start. They have no records, only stacks. */
#ifndef CHAOS_RUN_FOREIGN_H
#define CHAOS_RUN_FOREIGN_H

#include "runner/base/json.h"

#include <sys/types.h>

/* A result with the merged stacks of the ranks under `launcher`, on this host. */
json_t *foreign_inspect(pid_t launcher, problem_t *problem);

#endif
