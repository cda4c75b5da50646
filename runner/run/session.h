/* One launch of a job, from start to clean-up. It ties the stages together:
 * launch, watch, diagnose. */
#ifndef CHAOS_RUN_SESSION_H
#define CHAOS_RUN_SESSION_H

#include "protocol/board.h"
#include "runner/compare/baseline.h"
#include "runner/model/result.h"
#include "runner/parse/schedule.h"
#include "runner/workspace/workspace.h"

/* In a running job's directory. Whoever makes DIR/inspect/NAME gets a result
 * there. */
#define INSPECT_DIR "inspect"

#define DEFAULT_TIMEOUT (600 * SECOND)

typedef struct {
    unsigned cores;             /* 0: all of them */
    bool shares_host;           /* other trials run beside it */
    bool survey;                /* add `coverage` to the result */
    bool looping;               /* keep the job for further schedules if it can */
    bool is_trial;              /* keep it quick: no files but the ranks' output */
    bool is_only_launch;        /* of this command, so it may use up a pipe on standard input */
    bool is_hasty;              /* a hang that is proven need not last the quiet period */
    const char *suite_host_dir; /* of the suite that started it, which gets its output; or NULL */
    bool skips_gdb, wants_core, shows_progress;
    baseline_t *baseline;         /* for --compare; until it is settled, it learns from this run */
    const workspace_t *workspace; /* that undoes its writes, and that it is inside; or NULL */
    const result_t *earlier;      /* of the life before, if the job is started again; else NULL */
    const char *gdb_script;
    FILE *follow; /* where the job's output is shown as it comes; may be NULL */
} session_options_t;

typedef struct session session_t;

/* `schedule` must be resolved, and `directory` exist. Both, and the options,
 * must outlive the session. */
session_t *session_start(const schedule_t *schedule, const char *directory,
                         const session_options_t *options, problem_t *problem);

/* Watches until there is a verdict. A job that is hung or crashed stays so
 * until the session is stopped. Unless it is a trial, the result is saved. The caller owns it. */
result_t *session_finish(session_t *session);

/* Does the job wait for another schedule? */
bool session_can_continue(const session_t *session);
bool session_continue(session_t *session, const schedule_t *schedule, problem_t *problem);

/* Lets the job be inspected and debugged until it ends or we are interrupted. */
void session_hold(session_t *session);

/* Lets a job that has failed end as it would without us. Gives its launcher's exit code. */
int session_let_go(session_t *session);

/* Ends every process of the job. Takes NULL. */
void session_stop(session_t *session);

#endif
