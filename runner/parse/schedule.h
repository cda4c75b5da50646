/* A schedule: faults, a seed, and all else that a replay needs. In a file each
 * SPEC is a line, and each setting a line that starts with '@'. */
#ifndef CHAOS_PARSE_SCHEDULE_H
#define CHAOS_PARSE_SCHEDULE_H

#include "runner/base/list.h"
#include "runner/parse/spec.h"

enum { SCHEDULE_FORMAT = 1, MAX_SCHEDULE_BYTES = 4 << 20, UNSET = -1 };

/* Once resolved, UCX_AUTO offers our build to a job that seems to load that same release. */
typedef enum { UCX_INSTRUMENTED, UCX_SYSTEM, UCX_AUTO, UCX_MODE_COUNT } ucx_mode_t;

extern const char *const ucx_mode_names[UCX_MODE_COUNT];

typedef struct {
    spec_words_t *specs;
    size_t spec_count;
    int64_t seed;
    /* A number is UNSET, and text NULL, until something gives it a value. */
    int np, transport, ucx, corrupt_exit, fiu, ease, isolate;
    int processes; /* in all, where more join than the np that are started */
    int suite;     /* the command starts jobs by itself */
    int must_recover;
    int pretend_hosts;              /* until it is resolved, which makes it a SPEC of split_hosts */
    uint64_t down_time;             /* of a process that is started again; 0 until given */
    char *restart;                  /* the command that starts an MPI job again */
    uint64_t timeout, hang_timeout; /* 0 until given */
    char *job, *launcher;
    char *server, *ready; /* a shell command that starts first; its port, or text that it prints */
    char *started_by;     /* the suite from which this job was taken up */
    strings_t only_jobs, spared_jobs; /* of a suite, by command line: which get the faults */
    char *compare; /* what is held against runs with no fault: stdout, or a file */
    char *tolerance, *absolute_tolerance;
    strings_t masks; /* regular expressions for text that is left out of that */
    char *inside;    /* globs for the functions or modules in which a sweep searches for races */
    char *check;     /* a shell command that judges a run that ended well */
    char *directory; /* where the program was started */
    char *about;     /* one line on what the schedule shows */
    strings_t argv;
    strings_t launcher_options;
    strings_t environment; /* NAME=VALUE */
} schedule_t;

/* How many ranks a SPEC may name; UNSET if that is not known. */
static inline int schedule_ranks(const schedule_t *schedule)
{
    return MAX(schedule->np, schedule->processes);
}

void schedule_init(schedule_t *schedule);
void schedule_clear(schedule_t *schedule);
#define OWNED_SCHEDULE __attribute__((cleanup(schedule_clear)))

schedule_t schedule_copy(const schedule_t *source);

/* Adds the SPECs of `over`, and takes each setting that it has. */
bool schedule_merge(schedule_t *schedule, const schedule_t *over, problem_t *problem);

/* For a fault that a sweep can do without. */
bool schedule_add_if_room(schedule_t *schedule, const spec_words_t *words);
bool schedule_add(schedule_t *schedule, const spec_words_t *words, problem_t *problem);
void schedule_remove(schedule_t *schedule, size_t index);

/* One setting, by the name that it has after '@' in a file. */
bool schedule_set(schedule_t *schedule, const char *name, const char *value, problem_t *problem);

/* Both add to an initialised schedule. A problem names `origin` and the line. */
bool schedule_parse(const char *text, size_t size, const char *origin, schedule_t *schedule,
                    problem_t *problem);
bool schedule_load(const char *path, schedule_t *schedule, problem_t *problem);
/* NULL if it has none. */
const spec_words_t *schedule_find(const schedule_t *schedule, const char *fault);
/* Must it recover, or has it a failure that a peer has to notice? */
bool schedule_expects_outage(const schedule_t *schedule);

/* Of all but its faults. */
schedule_t schedule_control(const schedule_t *source);

char *schedule_text(const schedule_t *schedule);
bool schedule_save(const char *path, const schedule_t *schedule, problem_t *problem);

#endif
