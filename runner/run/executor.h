/* An executor runs one schedule and gives its result. Every command runs its jobs through one. The
 * real one launches them; executor_fake.h has one for unit tests. One thread uses it at a time. */
#ifndef CHAOS_RUN_EXECUTOR_H
#define CHAOS_RUN_EXECUTOR_H

#include "runner/run/session.h"

typedef struct {
    const schedule_t *schedule; /* resolved */
    /* Where a full run is saved. With NULL it is a trial: quick, surveyed, and leaving no files. */
    const char *directory;
    /* Trials with one such number, other than 0, may be rounds of one live job. */
    int64_t loop;
    bool is_hasty; /* a run that is provably hung ends at once, as a round always does; it gets no
                      gdb */
    bool keeps_failed_job; /* for executor_hold() */
} request_t;

typedef struct executor executor_t;

struct executor {
    /* Never NULL: a job that cannot start is `untested`. The caller owns the result. */
    result_t *(*run)(executor_t *executor, const request_t *request);
    /* Ends the job that is still alive, if any. */
    void (*release)(executor_t *executor);

    session_options_t options; /* of its full runs */
    const char *scratch;       /* an absolute path for its trials, which it makes and removes */

    session_t *session;
    session_options_t session_options;
    schedule_t schedule;
    int64_t loop;
    bool is_held;
    workspace_t *workspace;
    bool is_inside;          /* of that workspace */
    bool writes_files;       /* so its trials there run alone */
    char *suite_key;         /* the text of a suite's schedule with no fault */
    result_t *suite_control; /* and its latest result */
    GHashTable *baselines;   /* by the text of a schedule with no fault */
};

executor_t executor_create(const session_options_t *options, const char *scratch);

/* Releases it, and frees what it has learned. */
void executor_close(executor_t *executor);

/* A trial of one fresh launch. */
static inline result_t *executor_try(executor_t *executor, const schedule_t *schedule)
{
    return executor->run(executor, &(request_t){.schedule = schedule});
}

/* Lets the job that was kept be inspected and debugged, until it ends or we are interrupted. */
void executor_hold(executor_t *executor);

#endif
