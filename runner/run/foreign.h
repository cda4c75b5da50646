/* Jobs that chaos did not start. They have no records, only stacks. */
#ifndef CHAOS_RUN_FOREIGN_H
#define CHAOS_RUN_FOREIGN_H

#include "runner/model/result.h"

#include <sys/types.h>

/* A result with the merged stacks of the ranks under `launcher`, on this host. */
result_t *foreign_inspect(pid_t launcher, problem_t *problem);

#endif
