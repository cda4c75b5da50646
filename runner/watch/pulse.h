/* A rank in a few numbers, as its host's watcher sees it at one moment. */
#ifndef CHAOS_WATCH_PULSE_H
#define CHAOS_WATCH_PULSE_H

#include "protocol/record.h"

/* Snapshots store these numbers. */
typedef enum {
    STATE_ABSENT,   /* has not used MPI or UCX yet */
    STATE_UNPROVEN, /* not shown to be waiting */
    STATE_WORKING,  /* computes, sleeps or does I/O outside MPI */
    STATE_WAITING,  /* polls, and finds nothing */
    STATE_IN_FENCE, /* waits in MPI_Init or MPI_Finalize */
    STATE_BLOCKED,  /* every thread waits on a lock, outside MPI */
    STATE_STALLED,  /* paused for good by a fault */
    STATE_STOPPED,  /* by a signal */
    STATE_EXITED,
    STATE_DEAD,
    STATE_HOST_LOST,
    STATE_COUNT
} rank_state_t;

typedef struct {
    int32_t rank, pid, world_size;
    uint32_t state, flags;
    uint32_t ending_kind, ending_complete;
    int32_t ending_code;
    uint32_t loops_done, refreshes;
    bool is_delayed;  /* an injected delay has yet to run out */
    uint8_t patience; /* it seems to wait, and gets this many quiet periods to show otherwise */
    bool naps;        /* it sleeps between its polls */
    bool awaits_quiet, is_idle; /* it is held by until=quiet; it is in a call, or polls */
    bool is_between_polls;      /* its latest call was a test or a probe that found nothing */
    bool is_starting;           /* it is in MPI_Init */
    bool is_stuck;              /* each of its threads has long polled inside a blocking call */
    bool is_damaged;            /* its record has been overwritten */
    uint64_t activity, fired, polls, clock_reads;
    uint64_t arrivals; /* of all messages, those of a spin too */
    int64_t in_flight; /* its share of: sent, less dropped, less arrived */
    uint64_t gone_at;  /* when the process was seen to be gone */
} pulse_t;

static inline bool state_is_gone(uint32_t state)
{
    return state >= STATE_EXITED;
}

/* It cannot move, whatever the other ranks do. */
static inline bool state_is_halted(uint32_t state)
{
    return state >= STATE_BLOCKED;
}

static inline bool ending_is_bad(uint32_t kind, int32_t code)
{
    return kind == END_SIGNAL || kind == END_ABORT || kind == END_CORRUPT ||
           (kind == END_EXIT && code != 0);
}

#endif
