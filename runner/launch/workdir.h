/* The directory that a job starts in. Both of these leave out the results of chaos and the folders
 * whose names start with a dot. */
#ifndef CHAOS_LAUNCH_WORKDIR_H
#define CHAOS_LAUNCH_WORKDIR_H

#include "runner/base/text.h"

/* Fills `copy`, which it makes. Small files are copied; large ones and programs are linked. */
bool workdir_isolate(const char *directory, const char *copy, problem_t *problem);

/* A number that changes when a file there is made, written or removed. */
uint64_t workdir_fingerprint(const char *directory);

#endif
