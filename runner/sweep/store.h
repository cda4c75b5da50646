/* A sweep on disk:
 *
 *     sweep.json          its definition
 *     programs.json       the build that it tests
 *     trials.jsonl        a line for each trial, appended as it ends
 *     sites.json          the call sites, and what each has had
 *     outcome.json        how the latest command ended; absent while one runs, or after a kill
 *     findings/N/         finding.json, its schedules, runs and bats test
 *     excused/N.chaos     one schedule for each bad end that is no finding
 *
 * Every file is whole or absent, except that the log's last line may be cut. */
#ifndef CHAOS_SWEEP_STORE_H
#define CHAOS_SWEEP_STORE_H

#include "runner/model/sweep.h"

#define SWEEP_FILE    "sweep.json"
#define TRIALS_FILE   "trials.jsonl"
#define OUTCOME_FILE  "outcome.json"
#define PROGRAMS_FILE "programs.json"
#define SITES_FILE    "sites.json"
#define FINDING_FILE  "finding.json"
#define FINDINGS_DIR  "findings"
#define TEST_FILE     "test.bats"

typedef struct {
    char *directory;
    int log;
    uint64_t last_sync;
} store_t;

bool store_create(store_t *store, const char *parent, const definition_t *definition,
                  problem_t *problem);

/* Only one process has a sweep open at a time. */
bool store_reopen(store_t *store, const char *directory, problem_t *problem);
void store_close(store_t *store);

bool store_append(store_t *store, const trial_entry_t *entry, problem_t *problem);

/* Calls `visit` for each line, and returns how many are damaged. A cut last line is not. */
size_t store_read_trials(const char *directory,
                         void (*visit)(const trial_entry_t *entry, void *context), void *context);

/* Each has its folder in `dir`. Why one cannot be read is added to `damage`. */
findings_t store_findings(const char *directory, strings_t *damage);

/* The sweeps and runs at or a few levels under `path`, oldest first. */
strings_t store_search(const char *path);

#endif
