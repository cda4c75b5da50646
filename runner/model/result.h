/* The result of one run or trial. docs/runs.md describes it as result.json. A result owns all that
 * it points to, and none of its texts is NULL once it has been handed on. */
#ifndef CHAOS_MODEL_RESULT_H
#define CHAOS_MODEL_RESULT_H

#include "faults/catalogue.h"
#include "runner/base/schema.h"
#include "runner/model/identity.h"
#include "runner/model/site.h"

#define RESULT_FILE   "result.json"
#define SCHEDULE_FILE "schedule.chaos"

/* How a doubt about a suite starts, before the signature. */
#define SUITE_FAILS_ANYWAY "the suite does not pass with no fault: "

typedef enum {
    VERDICT_PASS,
    VERDICT_CRASH,
    VERDICT_HANG,
    VERDICT_CORRUPT,
    VERDICT_ERROR,
    VERDICT_TIMEOUT,
    VERDICT_NOT_FIRED,
    VERDICT_UNTESTED,
    VERDICT_COUNT,
    VERDICT_RUNNING = VERDICT_COUNT /* only from `chaos inspect` */
} verdict_t;

enum { EXIT_FOUND = 1, EXIT_USAGE = 2, EXIT_UNTESTED = 125 };

extern const char *const verdict_names[]; /* ended by NULL */

typedef struct {
    char *spec, *name;
    fault_class_t class;
    int64_t reached, fired;
    double last_fired; /* seconds after the launch; 0 if that is not on record */
} fault_report_t;

/* What a thread waits for, or an operation that is pending. */
typedef struct {
    int32_t rank, peer, tag; /* negative if not known */
    char *op, *awaiting, *operation;
    char *where, *posted_at; /* file:line */
    int64_t bytes;
    int64_t queued_requests, held_messages, completions; /* of an endpoint */
} wait_report_t;

typedef LIST_OF(wait_report_t) wait_reports_t;

typedef struct {
    ranks_t ranks;
    strings_t frames, locations; /* side by side, innermost first */
    char *ending;                /* how they failed; empty if they wait */
    int32_t first;               /* the rank that did so first */
    bool has_culprit;
} stack_group_t;

typedef LIST_OF(stack_group_t) stack_groups_t;

typedef struct {
    char *op, *cause;
    ranks_t ranks;
    LIST_OF(int32_t) waits_for; /* indices of other nodes */
} graph_node_t;

typedef enum {
    MOMENT_SENT,
    MOMENT_RECEIVED,
    MOMENT_FAULT,
    MOMENT_FAILURE,
    MOMENT_DOWN,
    MOMENT_NOTICED,
    MOMENT_RECOVERED
} moment_kind_t;
extern const char *const moment_kind_names[];

typedef struct {
    int32_t rank, peer;
    double seconds;
    moment_kind_t kind;
    char *what;
} timeline_entry_t;

typedef struct {
    int32_t rank, pid;
    char *host;
} process_report_t;

typedef struct {
    int32_t from, to;
} rank_pair_t;

/* A failure that passes. Times are in seconds; one that is negative was not seen. */
typedef struct {
    int32_t rank;
    char *fault;
    double began;                 /* after the first launch */
    double to_notice, to_recover; /* after that */
    int32_t noticed_by;           /* negative for the launcher */
} outage_report_t;

typedef struct {
    named_counts_t points;
} rank_coverage_t;

/* What a survey saw the job reach. */
typedef struct {
    named_counts_t points, pools;
    LIST_OF(rank_coverage_t) ranks; /* of the first few, in a run with no fault */
    strings_t fired;
    LIST_OF(rank_pair_t) links;
    int32_t threads;         /* of the program's own */
    strings_t preempted;     /* places of the fault `preempt`, the likeliest cause first */
    int32_t preempted_count; /* about how many there were */
    bool lacks_freedoms;     /* it uses an MPI whose calls cannot be varied */
    call_sites_t sites;      /* in the order in which they were first called */
    LIST_OF(match_t) matches;
    int64_t order;    /* a hash of each rank's calls, in their order, with their outcomes */
    bool lacks_sites; /* a rank had no room to note them */
} coverage_t;

/* One of several runs of a schedule. */
typedef struct {
    verdict_t verdict;
    char *signature, *dir;
} repetition_t;

/* One job of a suite. */
typedef struct {
    verdict_t verdict;
    char *command, *signature, *dir;
    bool expected; /* it failed, and the suite passes all the same */
    char *failure; /* as in result_t */
    int64_t fired;
} inner_job_t;

/* What a round of main() with no fault has left behind. */
typedef struct {
    strings_t lines; /* of the ranks' output, less their decimal numbers; only the first */
    int64_t output;  /* a hash of them all */
    int64_t memory, files, threads, handles; /* that the ranks hold */
    bool can_reenter, left_message;
    double start_seconds; /* until every rank had started UCX, which a later round is spared */
} residue_t;

typedef struct {
    verdict_t verdict;
    bool bug;
    fault_class_t class; /* the worst that fired */
    char *signature, *explanation;
    identity_t identity;
    site_name_t site;      /* the call at which it failed */
    site_name_t disturbed; /* the call on which a freedom acted */
    char *cause;           /* of a hang */
    char *guess;           /* why the cause is only a guess; empty if it is not */
    char *known;           /* the scenario of the stack's own bug that this is */
    char *job, *transport, *ucx, *ucx_version;
    int32_t np;
    int64_t seed, fired;
    double seconds, report_seconds;
    bool eased, uses_loop, interrupted, unsaved;
    LIST_OF(fault_report_t) faults;
    strings_t fired_before;
    ranks_t culprits;
    LIST_OF(outage_report_t) outages;
    int32_t restarts;
    wait_reports_t waits, pending;
    stack_groups_t stacks;
    LIST_OF(graph_node_t) graph;
    LIST_OF(timeline_entry_t) timeline;
    LIST_OF(process_report_t) processes;
    char *output, *lost_host;
    strings_t gdb, cores, notes;
    strings_t doubts;   /* what went untested; a full run with any does not pass */
    char *not_compared; /* what --compare left out */
    char *schedule, *dir;

    LIST_OF(inner_job_t) jobs;

    /* With --repeat, and from `chaos replay`. */
    int32_t runs, reproduced;
    LIST_OF(repetition_t) results;

    /* Of one life of a job that must recover. */
    bool awaits_restart;
    int64_t stamp;   /* as oracles_prepare() gave it before the first life */
    double launched; /* seconds after the first launch */

    /* Of a trial. */
    strings_t listed; /* those of its notes that a sweep passes on */
    bool looped;      /* it was one more round of a live job */
    bool could_not_start;
    bool is_explained;    /* by an audit, so that no guess is needed */
    bool aborted;         /* its crash is a SIGABRT */
    bool lacks_place;     /* an at= of its schedule was not found */
    char *paused_at;      /* file:line of the latest pause at a place, if it has one */
    bool stops_sweep;     /* further trials would harm the user's files */
    char *written;        /* the first file that it changed */
    char *unseen_changes; /* files that changed meanwhile, by no call in the journal */
    coverage_t coverage;
    residue_t residue;
    /* Of a job of a suite. */
    char *failure;      /* its signature, with its program but not its arguments */
    char *job_schedule; /* the text of the schedule that runs it alone */
    strings_t programs; /* its files and libraries */
} result_t;

extern const schema_t result_schema, coverage_schema, stack_group_schema;

/* Takes NULL. */
void result_free(result_t *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result_t, result_free)
result_t *result_copy(const result_t *result);
/* Its paths lead to where the directory is now. NULL if it cannot be read. */
result_t *result_load(const char *directory, problem_t *problem);

/* Sets the verdict, with the explanation and the signature that go with it. */
void result_conclude(result_t *result, verdict_t verdict, const char *why);

/* Takes the signature so far as the way in which it failed, and prints a new one with its site and
 * with `job`, which may be NULL. */
void result_sign(result_t *result, const char *job);

/* A copy, which the caller owns. */
identity_t result_identity(const result_t *result);

/* Adds what `more` has reached. */
void coverage_merge(coverage_t *coverage, const coverage_t *more);

/* The job ended well, whether or not its faults fired. */
static inline bool verdict_is_good(verdict_t verdict)
{
    return verdict == VERDICT_PASS || verdict == VERDICT_NOT_FIRED;
}

static inline bool verdict_is_bad(verdict_t verdict)
{
    return verdict > VERDICT_PASS && verdict < VERDICT_NOT_FIRED;
}

/* `expected` is a verdict, or negative if none was given. */
int verdict_exit_code(verdict_t verdict, int expected);

#endif
