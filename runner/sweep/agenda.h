/* The tasks of a sweep, and how far it has got with each. It packs them into trials, and learns
 * from the lines of the log, so that a resumed sweep goes on where it was. */
#ifndef CHAOS_SWEEP_AGENDA_H
#define CHAOS_SWEEP_AGENDA_H

#include "runner/sweep/task.h"
#include "runner/sweep/trial.h"

/* It holds for one number of ranks, so that a sweep can say at which ones a finding shows. */
typedef struct {
    spec_words_t words;
    int np;
} spared_t;

typedef struct agenda {
    const space_t *space;
    tasks_t tasks;
    /* A fault and a site that make the job fail; with no site, the fault does so anywhere. */
    LIST_OF(spared_t) spared;
} agenda_t;

/* The cells must have had their runs with no fault. */
agenda_t agenda_create(const space_t *space);
void agenda_clear(agenda_t *agenda);

/* Fills in the cell and the schedule of a trial, from the tasks of a stage. False if none of them
 * is waiting. */
bool agenda_pack(agenda_t *agenda, stage_t stage, trial_t *trial);

bool agenda_is_in_first_pass(const agenda_t *agenda);
/* About how many trials the first pass still takes, with those that run; 0 once it is over. */
uint64_t agenda_first_pass(const agenda_t *agenda);

/* `result` is NULL for a line of an earlier command. */
void agenda_learn(agenda_t *agenda, const trial_entry_t *entry, const result_t *result);

/* Keeps the SPECs of any trial away from what is spared. One that has nothing left is removed. */
void agenda_spare(const agenda_t *agenda, schedule_t *schedule);

/* Puts the trial on pretended hosts, in a layout that has passed, if there is one. */
void agenda_add_hosts(const agenda_t *agenda, trial_t *trial);

#endif
