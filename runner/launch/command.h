/* The launcher's command line and environment for a resolved schedule. */
#ifndef CHAOS_LAUNCH_COMMAND_H
#define CHAOS_LAUNCH_COMMAND_H

#include "runner/parse/schedule.h"

typedef struct {
    const char *run_dir, *host_dir;
    const char *journal; /* in which the job notes its writes; NULL if they stay */
    unsigned cores;      /* that this job may count on */
    bool shares_host;    /* other trials run beside it */
    bool is_restart;     /* a failure has ended the job before */
    bool keeps_output;   /* the ranks write through the launcher, as they do without chaos */
} placement_t;

typedef struct {
    strings_t argv;
    strings_t settings; /* laid over the caller's environment */
} command_t;

command_t command_build(const schedule_t *schedule, const placement_t *placement);
void command_clear(command_t *command);

#endif
