/* The control page: what must be signalled while a job runs. One board is
 * mapped by the watcher and every rank of a host.
 *
 * Each signal has a value that only grows, so watchers relay it between hosts
 * by taking the maximum, in any order and any number of times. */
#ifndef CHAOS_PROTOCOL_BOARD_H
#define CHAOS_PROTOCOL_BOARD_H

#include "protocol/plan.h"

#include <stdatomic.h>
#include <time.h>

#define BOARD_FILE     "board"
#define NEXT_PLAN_FILE "next-plan.bin"

/* How much work the watcher asks of the ranks. */
typedef enum {
    ATTENTION_NONE,
    ATTENTION_MEASURE, /* time the gaps between polls */
    ATTENTION_PARK     /* refresh the record, then rest inside progress */
} attention_t;

enum { STALL_SPEC_BITS = 8, MAX_LEASES = 1024, MAX_ADDRESSES = 8192, MAX_SILENCES = 32 };

/* A partition, or a lane that is down. Its SPEC has the peers, the direction and the device. */
typedef struct {
    _Atomic uint64_t until; /* written last */
    uint64_t since;
    int32_t rank;
    uint32_t spec;
} silence_t;

typedef struct {
    _Atomic uint32_t attention;
    _Atomic uint32_t generation; /* grows when NEXT_PLAN_FILE is ready */
    _Atomic uint32_t loop_over;
    _Atomic uint32_t exit_allowed; /* the watcher has what it needs */
    _Atomic int32_t watcher_pid;
    _Atomic uint32_t is_remote; /* the command runs on another host */
    _Atomic uint32_t cores;     /* that the ranks of this host share */
    /* When each lease of lease.h runs out. These stay on their own host. */
    _Atomic uint64_t leases[MAX_LEASES];
    /* Hits of each SPEC's until= point. */
    _Atomic uint64_t reached[MAX_SPECS];
    /* Times MAX_RANKS, how often no rank could move; plus the rank that was then let go. */
    _Atomic uint64_t quiet;
    /* Per rank: a serial number above the index of the SPEC that asks. */
    _Atomic uint32_t stall_asked[MAX_RANKS];
    _Atomic uint32_t stall_seen[MAX_RANKS];
    _Atomic uint8_t on_this_host[MAX_RANKS];
    _Atomic uint64_t
        addresses[MAX_ADDRESSES]; /* these stay on their own host: see injector/ucx/directory.h */

    /* These stay on their own host too. See injector/runtime/outage.h. */
    _Atomic uint32_t restarts, outages, silence_count;
    _Atomic uint64_t outage_ends;
    silence_t silences[MAX_SILENCES];
    /* The file before or after whose use slow_file holds a rank: see injector/files/calls.c. */
    _Atomic uint64_t slow_path;
    _Atomic bool slow_path_changes;
} board_t;

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND      UINT64_C(1000000000)

/* The clock of every time in a record. It differs from host to host. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* Returns early on a signal. */
static inline void clock_sleep(uint64_t duration)
{
    struct timespec time = {(time_t)(duration / SECOND), (long)(duration % SECOND)};
    clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL); /* the injector wraps nanosleep */
}

static inline uint64_t clock_after(uint64_t duration)
{
    return duration == FOREVER ? FOREVER : clock_now() + duration;
}

#endif
