/* What kind of command a user has given, as far as its files show. */
#ifndef CHAOS_LAUNCH_GUESS_H
#define CHAOS_LAUNCH_GUESS_H

#include "runner/base/list.h"

/* Is it a test runner, or a script that calls one or a launcher? */
bool guess_is_suite(const strings_t *argv, const char *directory);

/* Does a program or script in it name a call that spawns or joins another job? */
bool guess_meets_other_jobs(const strings_t *argv, const char *directory);

#endif
