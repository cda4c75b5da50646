/* Stands in for protection keys on a machine that has none, by changing the protection of the
 * watched pages. That holds for all threads at once. So each thread says what it needs, and the
 * pages are closed only while some thread is to be watched and none needs them open. */
#ifndef CHAOS_WATCH_PAGES_H
#define CHAOS_WATCH_PAGES_H

#include "injector/runtime/byte_run.h"

#include <stdbool.h>

enum { PAGE = 4096 /* wherever there are traps */ };

typedef enum {
    STANCE_OPEN,    /* it is in MPI, in a handler or in a system call, or it has no traps left */
    STANCE_WATCHED, /* it runs the program */
    STANCE_IDLE,    /* it waits, or is a library's own; a closed page does it no harm */
    STANCE_COUNT
} stance_t;

/* Before any thread starts. False if closed pages would break a peer's access to this process. */
bool pages_start(int open_protection);

/* Gives these pages their protection when closed. The caller's stance is open, and it has the lock
 * of the regions. */
void pages_set(byte_run_t pages, int protection);

/* A thread starts and ends with an open stance. While the process has a thread that has not joined,
 * all pages stay open. */
void pages_join(void);
void pages_leave(void);

/* Only on a stack that is never closed, and while system calls are not diverted. Returns whether
 * this has left some thread unwatched that should be watched. */
bool pages_take_stance(stance_t *own, stance_t wanted);

/* Are all threads idle? */
bool pages_are_quiet(void);

#endif
