/* What is known of each window while the traces are played, for the files that play its events. */
#ifndef CHAOS_AUDIT_WINDOW_STATE_H
#define CHAOS_AUDIT_WINDOW_STATE_H

#include "protocol/hash.h"
#include "runner/audit/shadow.h"

/* How many stretches of bytes are held against each other, in all. */
enum { MOST_RUNS = 1 << 23 };

/* Whoever takes a lock learns what those knew whom it had to wait for. */
typedef struct {
    vector_clock_t *exclusive, *shared;
} lock_t;

/* One rank's part of a window. */
typedef struct {
    uint32_t trace;
    int64_t unit;
    shadow_t *shadow;
    lock_t lock;
} part_t;

/* One rank's use of a window. */
typedef struct {
    int32_t rank;
    bool is_shared, needs_no_epoch;
    GHashTable *locks;   /* a locking_t by target, which may be TRACE_ANY */
    GHashTable *traffic; /* kept by epochs.c, by target and context */
} member_t;

typedef struct {
    LIST_OF(access_t *) flags; /* written to its memory since it last looked */
    GHashTable *alone;         /* accesses that a TRACE_DONE will complete, by their event */
    LIST_OF(uint64_t) shared_windows;
    /* A load is traced before it is made, so it may see what was written until the next event. */
    const part_t *polled;
    int64_t polled_start, polled_end;
    bool has_looked; /* its latest event was a TRACE_LOOK */
} process_t;

typedef struct windows {
    traces_t *traces;
    vector_clock_t **clocks;
    process_t *processes;
    GHashTable *parts, *members, *other_locks; /* by the window and one more number */
    uint64_t runs;
} windows_t;

/* One event, with what it is about. */
typedef struct {
    windows_t *windows;
    act_t act;
    uint32_t trace;
    vector_clock_t **clock;
    member_t *member;
} play_t;

static inline void *window_key(uint64_t window, int64_t number)
{
    return (void *)hash_mix(window, (uint64_t)number);
}

static inline play_t play_of(windows_t *windows, act_t act)
{
    uint32_t trace = (uint32_t)(act.trace - windows->traces->items);

    return (play_t){windows, act, trace, &windows->clocks[trace],
                    g_hash_table_lookup(windows->members, window_key(act.event->object, trace))};
}

static inline part_t *play_part(const play_t *play, int32_t target)
{
    return g_hash_table_lookup(play->windows->parts, window_key(play->act.event->object, target));
}

static inline void play_observe(const play_t *play, const part_t *part, const access_t *looker)
{
    shadow_observe(part->shadow, looker->start, looker->end, play->clock, play->trace);
}

#endif
