/* What the processes of a run tell each other about failures that pass. Each file lives only as
 * long as a run, between a runner and a runtime of one build. */
#ifndef CHAOS_PROTOCOL_OUTAGE_H
#define CHAOS_PROTOCOL_OUTAGE_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* In the run's directory. Every process appends whole entries. */
#define OUTAGES_FILE "output/outages.bin"

/* In the host's directory, by rank. A process that is killed leaves its record to its heir. Its
 * will says how to start it again: the number of its arguments, its directory, its program, those
 * arguments and its environment, each ended by a NUL. */
#define LATE_RECORD_FORMAT "%s/late-%d"
#define WILL_FORMAT        "%s/will-%d"

typedef enum {
    OUTAGE_BEGAN,
    OUTAGE_KILLED,    /* it began with the death of this rank */
    OUTAGE_NOTICED,   /* UCP called this rank's error handler */
    OUTAGE_RESTARTED, /* this rank is back */
    OUTAGE_RESUMED    /* it got its first message after the failure had passed */
} outage_step_t;

typedef struct {
    uint64_t time;
    int32_t rank;
    uint16_t spec;
    uint8_t step;
    bool serves;
} outage_entry_t;

/* The roster, ROSTER_FILE, has one of these for each job. A restart gives a range up, by setting
 * its size to 0, so that the heir gets the same numbers. */
typedef struct {
    uint64_t job;
    int32_t first, size;
    uint64_t serves;
} roster_range_t;

/* An inode's number is used again, so its time of birth goes with it; 0 where that is not kept. */
static inline void file_identify(int file, uint64_t *inode, uint64_t *birth)
{
    struct statx status = {0};

    statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
    *inode = status.stx_ino;
    *birth = (uint64_t)status.stx_btime.tv_sec << 32 | status.stx_btime.tv_nsec;
}

#endif
