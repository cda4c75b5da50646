/* The fault split_hosts. The launcher is given a list of hosts, of which the first is the real one.
 * It reaches each other one through our remote shell, which makes it. All share the host directory,
 * so one watcher serves them. */
#ifndef CHAOS_LAUNCH_PRETEND_H
#define CHAOS_LAUNCH_PRETEND_H

#include "runner/parse/schedule.h"

/* The name under which the command is that remote shell. */
#define PRETEND_SHELL       "chaos-enter-host"
#define PRETEND_HOST_PREFIX "chaos-host-"

/* NULL if the schedule does not split its ranks. */
const spec_words_t *pretend_spec(const schedule_t *schedule);
bool pretend_check(const schedule_t *schedule, problem_t *problem);
/* For the launcher. */
strings_t pretend_options(const schedule_t *schedule);
/* In the job's own network, before the launcher starts. */
bool pretend_prepare(const char *host_dir, problem_t *problem);
/* Takes the host and the words of a command. It returns only on an error. */
int pretend_enter_host(char **argv);

#endif
