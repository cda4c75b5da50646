/* Gives a sweep's trials in order, in any of its modes. */
#ifndef CHAOS_SWEEP_SEARCH_H
#define CHAOS_SWEEP_SEARCH_H

#include "runner/sweep/agenda.h"
#include "runner/sweep/space.h"
#include "runner/sweep/trial.h"

typedef struct search search_t;

/* The cells must have had their runs with no fault. */
search_t *search_create(const space_t *space);
void search_destroy(search_t *search);

const agenda_t *search_agenda(const search_t *search);

/* Once the cells know whether they have rounds. */
void search_allow_rounds(search_t *search);

/* The first pass comes first, and nothing else is given until it is over. After it the strategies
 * take turns. A launch is given, whatever is preferred, where a threaded job needs one.
 * False when there is nothing to try now. The caller clears the schedule. */
bool search_next(search_t *search, bool prefers_round, trial_t *trial);

/* The first pass gives each call site each disturbance that applies to it. This gives about how
 * many trials it still takes; 0 once it is over. */
uint64_t search_first_pass(const search_t *search);
bool search_is_in_first_pass(const search_t *search);

/* Takes a line of the log. That trial is not given again. `trial` and `result` are NULL for a line
 * of an earlier command. */
void search_learn(search_t *search, const trial_entry_t *entry, const trial_t *trial,
                  const result_t *result);

/* Uses up the search. Adds the reachable faults that no trial has held, and gives the number of
 * further trials that would try them all. */
uint64_t search_left_out(search_t *search, strings_t *faults);

#endif
