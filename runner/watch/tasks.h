/* Reads from /proc what the threads of a rank are doing. It judges nothing; activity.h does. */
#ifndef CHAOS_WATCH_TASKS_H
#define CHAOS_WATCH_TASKS_H

#include "protocol/record.h"
#include "runner/base/list.h"

#include <sys/types.h>

typedef enum {
    SLEEP_NONE,        /* it is running, or has woken since its state was read */
    SLEEP_OTHER,       /* in a call that ends by itself, for all that we know */
    SLEEP_IN_IO,       /* reads, writes or waits for a child */
    SLEEP_FOR_INPUT,   /* on descriptors, with no time limit */
    SLEEP_ON_OWN_LOCK, /* only another thread of this process can wake it */
    SLEEP_ON_ANY_LOCK, /* another process may too */
    SLEEP_TILL_LATE    /* waits for another thread, with a distant deadline */
} sleep_t;

typedef struct {
    pid_t tid;
    char state; /* the kernel's letter; 'Z' also for one that has gone */
    sleep_t sleep;
    uint64_t cpu_time;
    thread_entry_t entry; /* as it was just before the rest was read */
    bool is_service;
    bool has_moved_on; /* its entry has changed since */
} task_t;

typedef LIST_OF(task_t) tasks_t;

/* All but those of the stack's own service threads that no fault holds. The caller frees the items.
 */
tasks_t tasks_read(const record_t *record, pid_t pid);

/* May a signal yet wake a thread of this process? */
bool tasks_have_timer(const record_t *record, pid_t pid);

bool tasks_is_service(const record_t *record, pid_t tid);

#endif
