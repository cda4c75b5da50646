/* A sweep as it is stored and reported. Each struct owns all that it points to. */
#ifndef CHAOS_MODEL_SWEEP_H
#define CHAOS_MODEL_SWEEP_H

#include "runner/model/result.h"

enum { MOST_SHARDS = 100000 };

/* What was asked for. It identifies the sweep when that is resumed, or merged with its shards. */
typedef struct {
    char *mode;
    char *schedule; /* the faults and settings given, as a file would have them */
    strings_t jobs, np, transports, classes;
    int32_t shard, shards;
} definition_t;

/* sweep.json */
typedef struct {
    definition_t definition;
    bool writes_outcome; /* so it is unfinished while it has no outcome.json */
} sweep_header_t;

typedef struct {
    char *spec;
    int64_t fired;
} logged_fault_t;

/* A line of trials.jsonl. */
typedef struct {
    int64_t index, fired, seed;
    int32_t np;
    char *cell, *signature, *known;
    verdict_t verdict;
    bool bug, looped, control, first_pass;
    char *dismissed; /* why this bad end says nothing of the job; else empty */
    double seconds, at;
    LIST_OF(logged_fault_t) faults;
    LIST_OF(shortfall_t) shortfalls;
    strings_t reached, fired_at; /* the points that no earlier line names */
    char *schedule;              /* saved for the first bad end of its kind that is no finding */
    strings_t
        spared; /* SPECs with a fault and a site that caused its bad end, and are not tried again */
} trial_entry_t;

/* finding.json, and in a summary the fields from `dir` on. */
typedef struct {
    verdict_t verdict;
    fault_class_t class;
    char *signature, *explanation, *known, *job;
    identity_t identity;
    site_name_t site;           /* to look at first */
    strings_t other_signatures; /* of the same failure, when other sites bring it about */
    strings_t other_sites;      /* and those sites, as reports name them */
    strings_t specs;
    int32_t np, runs, reproduced;
    int32_t control_runs, control_failures; /* with no fault */
    bool refined, shrunk;
    char *run; /* the name of the run that shows it */

    char *dir, *schedule, *test;
    int64_t count;
    ranks_t shows_at; /* the numbers of ranks, where the sweep had several */
    bool ignored;
} finding_t;

typedef LIST_OF(finding_t) findings_t;

/* outcome.json: how the latest command on the sweep ended. */
typedef struct {
    char *untested;  /* why the job could not be swept; else empty */
    char *cut_short; /* why it stopped before its end; else empty */
    strings_t left_out, notes, doubts;
    double budget_needed; /* seconds, to try those left out too */
    bool ignores_known;
    strings_t ignored; /* signatures */
    bool shows_points;
} outcome_t;

typedef struct {
    int64_t trials, bugs;
    int64_t outcomes[VERDICT_RUNNING + 1];
} tally_t;

typedef struct {
    char *cell;
    tally_t tally;
} cell_tally_t;

typedef struct {
    char *fault;
    tally_t tally;
    LIST_OF(cell_tally_t) cells;
} fault_row_t;

/* The trials with one signature that are no finding. */
typedef struct {
    char *signature, *schedule;
    verdict_t verdict;
    bool bug, ignored;
    int64_t count;
} bad_end_t;

typedef LIST_OF(bad_end_t) bad_ends_t;

typedef struct {
    strings_t fired, only_reached, never_reached, reached;
} point_summary_t;

typedef enum { ANSWER_GREEN, ANSWER_RED, ANSWER_CANNOT_TELL } answer_t;

/* One sweep, or all its shards, as `chaos sweep --json` prints it. */
typedef struct {
    answer_t answer;
    strings_t doubts; /* each would make it "cannot tell", were there no finding */
    char *untested, *mode, *dir;
    int64_t trials, looped, expected;
    double seconds, budget_needed;
    findings_t findings;
    bad_ends_t unconfirmed, excused;
    LIST_OF(fault_row_t) table;
    site_coverage_t sites;
    point_summary_t coverage;
    bool shows_points; /* in the text report */
    strings_t cells, left_out, notes, dirs;
    ranks_t rank_counts;
    strings_t unmatched; /* lines of --ignore files that match nothing */
} summary_t;

extern const schema_t definition_schema, sweep_header_schema, trial_entry_schema, finding_schema,
    outcome_schema, summary_schema;

void summary_free(summary_t *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(summary_t, summary_free)
int answer_exit_code(answer_t answer);

void findings_clear(findings_t *findings);

/* With `any_shard`, two shards of one sweep are equal. */
bool definitions_are_equal(const definition_t *a, const definition_t *b, bool any_shard);
bool outcome_ignores(const outcome_t *outcome, const char *signature, const char *known);
/* By any of its signatures. NULL if there is none. */
finding_t *finding_with(const findings_t *findings, const char *signature);

#endif
