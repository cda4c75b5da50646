/* A checked, compact copy of one rank's record, in which points and calls have this process's
 * numbers. A list owns its snapshots. */
#ifndef CHAOS_WATCH_SNAPSHOT_H
#define CHAOS_WATCH_SNAPSHOT_H

#include "runner/base/text.h"
#include "runner/watch/pulse.h"

typedef struct {
    int32_t peer;
    uint32_t count;
} sent_entry_t;

/* Name, type, and the most that a rank can have. */
#define FOREACH_SECTION(X)                                                                         \
    X(threads, thread_entry_t, MAX_THREADS)                                                        \
    X(ops, op_entry_t, MAX_OPS)                                                                    \
    X(events, event_t, MAX_EVENTS)                                                                 \
    X(firings, firing_entry_t, MAX_FIRINGS)                                                        \
    X(counters, counter_t, MAX_SPECS)                                                              \
    X(comms, comm_entry_t, MAX_COMMS)                                                              \
    X(locks, lock_entry_t, MAX_LOCKS)                                                              \
    X(unexpected, unexpected_entry_t, MAX_UNEXPECTED)                                              \
    X(links, link_entry_t, MAX_STUCK_LINKS)                                                        \
    X(sent, sent_entry_t, MAX_RANKS)                                                               \
    X(surveys, survey_t, 1)                                                                        \
    X(awaited, awaited_entry_t, MAX_AWAITED)

typedef struct {
    struct {
        uint32_t state;
        uint16_t is_damaged, patience;
        int64_t clock_shift; /* from the host's clock to time since launch */
        uint64_t gone_at;
        record_head_t head;
    } rank;
#define X(name, type, most) type *name;
    FOREACH_SECTION(X)
#undef X
    struct {
#define X(name, type, most) size_t name;
        FOREACH_SECTION(X)
#undef X
    } count;
} snapshot_t;

typedef struct {
    snapshot_t *items;
    size_t count;
} snapshots_t;

typedef struct {
    const record_t *record;
    const comm_entry_t *comms;
    size_t comm_count;
} live_record_t;

/* Our number for each that a snapshot's writer used. */
typedef struct {
    point_t points[POINT_MAX];
    LIST_OF(call_t) calls; /* empty: they are ours already */
} numbering_t;

/* Renumbers it. Afterwards no index is out of range and no string lacks its end. */
void snapshot_adopt(snapshot_t *snapshot, const numbering_t *numbering);

/* Events and firings come out oldest first. */
void snapshots_capture(snapshots_t *list, const live_record_t *live, const pulse_t *pulse,
                       uint32_t spec_count, bool with_history);
void snapshots_clear(snapshots_t *list);

static inline double snapshot_seconds(const snapshot_t *snapshot, uint64_t time)
{
    return (double)(int64_t)(time + (uint64_t)snapshot->rank.clock_shift) / (double)SECOND;
}

#endif
