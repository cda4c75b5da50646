/* The guard is a small process between the command and the launcher. It adopts
 * whatever the job orphans, and once the command lets go of it, by choice or by
 * being killed, it ends all of those processes and removes their files. */
#ifndef CHAOS_LAUNCH_GUARD_H
#define CHAOS_LAUNCH_GUARD_H

#include "runner/launch/command.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int channel;
    bool launcher_ended;
    bool was_lost;       /* the guard itself was killed */
    int launcher_status; /* as from waitpid */
} guard_t;

typedef enum {
    INPUT_NONE,
    INPUT_INHERITED,
    INPUT_REOPENED /* a file, which each launch reads from its start */
} input_t;

/* What a job gets of our standard input. A pipe can feed only one launch. */
input_t guard_input(bool is_only_launch);

typedef struct {
    const command_t *command;
    const char *directory;          /* to start in; may be NULL */
    const char *run_dir, *host_dir; /* the second may be NULL */
    const char *log;                /* in `run_dir`, for its output */
    int lifeline;                   /* a descriptor that stays open until the job is gone, or -1 */
    bool leaves_host, has_own_network, pretends_hosts;
    input_t input;
    bool keeps_output; /* it goes where ours does */
} guard_task_t;

bool guard_start(guard_t *guard, const guard_task_t *task, problem_t *problem);

/* Only now does the guard start the launcher. */
void guard_release(const guard_t *guard);

/* Returns when the launcher ends or after `duration`; true if it has ended. */
bool guard_wait(guard_t *guard, uint64_t duration);

/* Returns when nothing of the job is left on this host. */
void guard_finish(guard_t *guard, const char *run_dir, const char *host_dir);

#endif
