/* A task is one disturbance of one call site, or of a whole job. Many go into one launch. */
#ifndef CHAOS_SWEEP_TASK_H
#define CHAOS_SWEEP_TASK_H

#include "runner/sweep/space.h"

/* Tasks share a launch only with those of their pack. The first pass takes them in this order. */
typedef enum {
    PACK_MEMORY, /* first, since its report of a misused buffer also has the line of the access */
    PACK_BUFFERS,
    PACK_AUDITS,
    PACK_WAITS,
    PACK_FREED_SENDS,
    PACK_WILDCARDS,
    PACK_MATCHES,
    PACK_DELAYS,
    PACK_POLLS,
    PACK_THREADS,

    PACK_CLOCKS,
    PACK_HOSTS,
    PACK_STRIKES, /* failures, each with a launch of its own */
    PACK_AGAIN    /* those that did not fire where they were aimed */
} pack_t;

typedef enum {
    STAGE_FIRST_PASS,
    STAGE_OTHER_WAYS, /* other ranks and callers, odd hits, and the remaining matches of wildcards
                       */
    STAGE_EVERY_HIT
} stage_t;

typedef enum {
    TASK_WANTED,
    TASK_RUNNING,
    TASK_FIRED,
    TASK_MISSED,  /* it did not fire, in a trial that ended well */
    TASK_SPARED,  /* it makes the job fail */
    TASK_GIVEN_UP /* its trials kept failing, for no cause that could be taken out */
} task_state_t;

enum { MOST_PINS = 3 };

typedef struct {
    size_t cell;
    const call_site_t *site; /* the cell's; NULL for the whole job */
    spec_words_t words;
    pack_t pack;
    int32_t rank; /* that it holds back, or ANY_RANK. Holds of two ranks would cancel out. */
    stage_t stage;
    unsigned stretch;  /* of the run, where every hit is held; each gets a launch */
    bool is_companion; /* it goes into every launch of its pack */
    /* For another match of a wildcard: the matches before it, and its place among its rank's. For a
     * second strike: the first. */
    spec_words_t pins[MOST_PINS];
    size_t pin_count, position;
    bool is_ahead; /* its sender has matched there before, so this message is of a later phase */
    task_state_t state;
    unsigned failures;
    shortfall_t shortfall; /* of watch_memory, in the trial in which it fired; the task owns it */
} task_t;

typedef LIST_OF(task_t) tasks_t;

static inline bool task_is_required(const task_t *task)
{
    return task->stage == STAGE_FIRST_PASS;
}

static inline bool task_watches_site(const task_t *task)
{
    return task->site && task->words.fault == fault_find("watch_memory");
}

#endif
