/* What starts a schedule's ranks, and where. Each launcher is a row of one table. */
#ifndef CHAOS_LAUNCH_LAUNCHER_H
#define CHAOS_LAUNCH_LAUNCHER_H

#include "runner/parse/schedule.h"

typedef struct {
    const char *name;        /* the value of --launcher, and the command that is run */
    const char *programs;    /* what a user's own line may call it */
    const char *options;     /* ours, which go before the user's */
    const char *rank_phrase; /* its words before the number of a rank that a signal killed */
    bool belongs_to_mpi;     /* it tells which MPI the job uses */
    bool leaves_host;        /* even when no host is named */
    bool is_none;            /* the command runs as it is, and its processes number themselves */
    /* The words that take these variables to other hosts; NULL where all go by themselves. It may
     * add settings in their place. */
    strings_t (*export)(const char *program, const strings_t *line, strings_t *settings);
} launcher_t;

/* Refuses a name that no launcher has. */
bool launcher_check(const schedule_t *schedule, problem_t *problem);
const launcher_t *launcher_of(const schedule_t *schedule);

/* Where the launcher stands in the user's own line, after any `env` or `timeout`; else UNSET. */
int launcher_position(const schedule_t *schedule);

static inline bool schedule_has_own_launcher(const schedule_t *schedule)
{
    return launcher_position(schedule) != UNSET;
}

/* Where the program stands in the line. */
size_t launcher_program(const schedule_t *schedule);
/* The job's or the program's name; in a suite, with its first arguments. The caller frees it. */
char *schedule_title(const schedule_t *schedule);

/* The launcher's name, as it is looked up on PATH. */
const char *schedule_launcher(const schedule_t *schedule);
/* The mpirun that tells which MPI the job uses, even where srun starts it. */
const char *schedule_mpirun(const schedule_t *schedule);
/* Might ranks start on other hosts? */
bool schedule_leaves_host(const schedule_t *schedule);
/* The tasks of the Slurm allocation that we run in, or UNSET. */
int launcher_allocated_tasks(void);

#endif
