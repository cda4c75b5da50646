/* A running sweep, as its controls, its confirmations and its main loop share it. */
#ifndef CHAOS_SWEEP_STATE_H
#define CHAOS_SWEEP_STATE_H

#include "runner/sweep/lane.h"
#include "runner/sweep/search.h"
#include "runner/sweep/sweep.h"

typedef struct {
    lane_t lane;
    bool is_busy;
    trial_t trial;
    uint64_t began;
    result_t *result; /* of that trial, until the main loop takes it */
} slot_t;

typedef struct {
    space_t *space;
    store_t *store;
    const sweep_limits_t *limits;
    outcome_t *outcome;
    search_t *search;
    slot_t *slots;
    size_t slot_count, open_slots; /* only the first of them get trials */
    uint64_t started, trials_begun, trials_done;
    double earlier_seconds;
    double launch_seconds; /* that its launches have taken */
    /* How much longer rounds have taken than launches, since the first pass. */
    double rounds_lead;
    bool prefers_launches;
    uint64_t launches;
    uint64_t confirming; /* the time spent on bad ends */
    bool has_surveyed_rounds;
    struct {
        uint64_t time;
        int64_t covered, total;
    } shown; /* the coverage on the line of progress */
    findings_t findings;
    GHashTable *aliases;      /* from a trial's signature to that of the finding that it led to */
    named_counts_t seen;      /* how often each signature that is no finding has come */
    strings_t reached, fired; /* the points that the log already names */
} sweep_t;

/* It has been interrupted, has met its deadline, or cannot go on. */
bool sweep_is_over(const sweep_t *sweep);
/* So that one bug does not use up the time for the next, confirming is free, up to one budget. */
uint64_t sweep_free_time(const sweep_t *sweep);
/* The first reason stands. */
PRINTF(2) void sweep_cut_short(sweep_t *sweep, const char *format, ...);

/* The lane's next result, which the caller owns. With NULL, the sweep is over. */
result_t *sweep_receive(sweep_t *sweep, slot_t *slot);
/* Waits until no trial runs. Their results stay in their slots. */
void sweep_drain(sweep_t *sweep);
/* Runs it with nothing beside it. */
result_t *sweep_run_alone(sweep_t *sweep, const request_t *request);

/* The caller completes the line, logs it and clears it. */
trial_entry_t sweep_entry(sweep_t *sweep, size_t cell, const result_t *result);
void sweep_log(sweep_t *sweep, trial_entry_t *entry);

/* Stores the finding, which it takes over, and says so, unless one has its signature. Without a
 * signature and an identity of its own, it gets the result's. */
void sweep_add_finding(sweep_t *sweep, finding_t finding, const schedule_t *schedule,
                       const result_t *result);

#endif
