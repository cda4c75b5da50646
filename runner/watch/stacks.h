/* Stacks through libdw. A stack is a JSON array of frames, innermost first,
 * each with `function`, `location` and `module`. */
#ifndef CHAOS_WATCH_STACKS_H
#define CHAOS_WATCH_STACKS_H

#include "runner/base/json.h"

#include <sys/types.h>

/* Ranks run the same code, so `cache`, a JSON object that the caller owns,
 * lets each address be looked up once for all of them. */

/* An array of {tid, frames}; NULL if the process cannot be traced. */
json_t *stacks_of_process(json_t *cache, pid_t pid, problem_t *problem);

/* Names return addresses that the process took itself. It needs no ptrace. */
json_t *stacks_from_addresses(json_t *cache, pid_t pid, const uint64_t *addresses, size_t count);

#endif
