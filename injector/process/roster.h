/* Numbers the processes of a run that has several jobs, or no launcher. The roster is a file that
 * all hosts share, with a range of numbers for each job. */
#ifndef CHAOS_PROCESS_ROSTER_H
#define CHAOS_PROCESS_ROSTER_H

#include <stdbool.h>
#include <stdint.h>

/* The first number of the job, which gets the lowest free range from `least` on if it has none yet.
 * -1 if there is no room. */
int32_t roster_enter(const char *run_dir, uint64_t job, int32_t size, int32_t least, bool serves);

#endif
