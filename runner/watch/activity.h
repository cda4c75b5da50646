/* Tells a rank that waits from one that works, thread by thread.
 *
 * Silence proves nothing: a rank may be computing, asleep, or not scheduled.
 * So a thread counts as waiting only on evidence: it has polled since the job
 * fell quiet, has spent its processor time on nothing else, and keeps coming
 * back to one state. Where that last part is not shown, it gets longer. */
#ifndef CHAOS_WATCH_ACTIVITY_H
#define CHAOS_WATCH_ACTIVITY_H

#include "runner/watch/pulse.h"
#include "runner/watch/tasks.h"

#include <sys/types.h>

typedef struct {
    uint64_t polls, tight_time, work_time, cpu_time;
    uint32_t naps, clock_reads;
} effort_t;

typedef struct {
    pid_t tid;
    effort_t since_quiet, since_check;
} thread_history_t;

/* What is remembered of one rank from one look to the next. */
typedef struct {
    thread_history_t *threads;
    size_t count;
} activity_t;

/* Sets the pulse's state, patience and naps. */
void activity_classify(activity_t *activity, uint32_t rank_flags, const tasks_t *tasks,
                       pulse_t *pulse);

/* When the job has moved again, the evidence no longer holds. */
void activity_forget(activity_t *activity);

#endif
