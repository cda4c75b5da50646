/* The one owner of the stretches of memory that are watched, and of the keys of their pages. Where
 * the machine has no protection keys, pages.h does the work of one. Any thread may call these,
 * while it has all rights. */
#ifndef CHAOS_WATCH_REGIONS_H
#define CHAOS_WATCH_REGIONS_H

#include "injector/runtime/byte_run.h"
#include "protocol/calls.h"
#include "protocol/plan.h"

#include <stddef.h>

typedef enum {
    REGION_SOURCE, /* MPI reads it, so no store is allowed */
    REGION_RESULT, /* MPI writes it, so no load is allowed either */
    REGION_RETURN, /* the return address of the frame that holds one of those */
    REGION_WINDOW  /* each load and store goes to the trace */
} region_use_t;

enum { REGION_PIECES = 3, REGION_WATCHPOINTS = 2 };

typedef struct region {
    region_use_t use;
    uintptr_t base;
    uint64_t size;
    byte_run_t *runs; /* from the base, if it has gaps; the region owns them */
    size_t run_count;
    call_t call;
    uint64_t site;
    struct site *asker; /* the site whose coverage it counts for, or NULL */
    bool is_for_frees;  /* only, since loads and stores would cost too much now */

    /* Of a window: its id, the rank whose part this is, and the address of its byte 0. */
    uint64_t window;
    int32_t owner;
    uintptr_t origin;

    /* For injector/watch/ alone. */
    uintptr_t start, end;
    byte_run_t pieces[REGION_PIECES]; /* the pages that have a key */
    uint32_t freed_send;              /* its index in the trace, once the request is freed */
    bool is_void;                     /* its memory has gone, or is the program's again */
    bool is_whole;                    /* every page has a key */
    uint64_t lapses;                  /* what guard_lapses() gave as it was added */
    struct region *frame;
    int watchpoints[REGION_WATCHPOINTS], watchpoint_count;
} region_t;

/* Before any thread starts. False if the machine has no keys to spare, or cannot close pages. */
bool regions_start(watch_means_t means);

/* The bits of our keys in a thread's rights, and those that deny it the watched pages. Both are 0
 * without keys. */
extern __attribute__((visibility("hidden"))) uint32_t regions_key_mask, regions_denial;

/* NULL if too many are watched already, in all or for its site. */
region_t *regions_add(const region_t *region);
void regions_remove(region_t *region);
size_t regions_count(void);

/* Copies up to `room` regions that have a byte in this range, and gives their number. */
size_t regions_find(uintptr_t start, uintptr_t end, region_t *found, size_t room);

/* Before the range is freed, or its protection changes. */
void regions_void(uintptr_t start, uintptr_t end);
/* The same, for all regions on its pages. */
void regions_void_pages(uintptr_t start, uintptr_t end);

bool regions_is_void(const region_t *region);

/* Marks it and its frame as those of a send whose request is freed. */
void regions_mark_freed_send(region_t *region, uint32_t send);
/* Both of them. */
void regions_void_freed_send(uint32_t send);

/* The kernel uses a thread's control block with the thread's own rights, so that gets no key. Nor
 * is the page of `variable` closed, which the thread needs in order to open the others. */
void regions_exempt_thread(const void *variable, bool is_exempt);

#endif
