/* Tells a command that starts jobs by itself from the program of a job. */
#ifndef CHAOS_LAUNCH_GUESS_H
#define CHAOS_LAUNCH_GUESS_H

#include "runner/base/list.h"

/* Is it a test runner, or a script that calls one or a launcher? */
bool guess_is_suite(const strings_t *argv, const char *directory);

#endif
