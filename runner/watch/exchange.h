/* The files through which the command and the watchers of other hosts talk.
 * Each has one writer, and is replaced whole. They last only for the run. */
#ifndef CHAOS_WATCH_EXCHANGE_H
#define CHAOS_WATCH_EXCHANGE_H

#include "runner/watch/host.h"

#include <limits.h>

#define ORDERS_FILE     "orders"
#define PULSE_SUFFIX    ".pulse"
#define RECORDS_SUFFIX  ".records"
#define EVIDENCE_SUFFIX ".json"

#define EXCHANGE_PERIOD (20 * MILLISECOND)

typedef enum { TASK_NONE, TASK_SNAPSHOT, TASK_EXAMINE } task_t;

/* The head of every packet. Pulses and stall signals follow it. */
typedef struct {
    uint64_t clock; /* the writer's; it also shows that the writer lives */
    uint32_t pulse_count, stall_count;
    uint32_t serial; /* of the task that is ordered, or that is done */
    uint64_t reached[MAX_SPECS], quiet;
    /* From the command. */
    uint32_t attention, task;
    examination_t examination;
    char directory[PATH_MAX];
    /* From a watcher. */
    bool is_last;
    bool was_told_to_end; /* by a signal, while its ranks still ran */
} packet_t;

bool exchange_send(const char *path, packet_t *packet, const pulse_t *pulses, const board_t *board,
                   size_t np);

/* Merges the packet's signals into the board. The caller frees the packet,
 * whose pulses follow it in memory. NULL if there is none. */
packet_t *exchange_receive(const char *path, board_t *board);

/* How long a watcher may be silent, on a file system of this type of statfs(), before its host
 * counts as lost. */
uint64_t exchange_longest_silence(long file_system);

static inline const pulse_t *packet_pulses(const packet_t *packet)
{
    return (const pulse_t *)(packet + 1);
}

#endif
