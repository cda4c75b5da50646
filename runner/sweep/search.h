/* Gives a sweep's trials in order, in any of its modes. */
#ifndef CHAOS_SWEEP_SEARCH_H
#define CHAOS_SWEEP_SEARCH_H

#include "runner/sweep/space.h"
#include "runner/sweep/trial.h"

typedef struct search search_t;

/* The cells must have had their runs with no fault. */
search_t *search_create(const space_t *space, bool may_loop);
void search_destroy(search_t *search);

/* Launches and rounds are two sequences, each fixed by the seed. A launch is given, whatever is
 * preferred, during the first pass and where a threaded job needs one.
 * False when there is nothing left to try. The caller clears the schedule. */
bool search_next(search_t *search, bool prefers_round, trial_t *trial);

/* The first pass tries each freedom and audit that the jobs reach. This gives about how many trials
 * it still takes; 0 once it is over. */
uint64_t search_first_pass(const search_t *search);

/* Takes a line of the log, of this sweep or of the one that it resumes. That trial is not given
 * again. */
void search_learn(search_t *search, const trial_entry_t *entry);

/* Uses up the search. Adds the reachable faults that no trial has held, and gives the number of
 * further trials that would try them all. */
uint64_t search_left_out(search_t *search, strings_t *faults);

#endif
