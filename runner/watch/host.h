/* The watcher of one host: it reads the records of the ranks there. The command
 * uses one directly for its own host; agent.c serves one on every other. */
#ifndef CHAOS_WATCH_HOST_H
#define CHAOS_WATCH_HOST_H

#include "runner/model/stack.h"
#include "runner/watch/snapshot.h"

typedef struct host host_t;

enum { MAX_GDB_RANKS = 8 };

/* What to take from the ranks, beyond their records. */
typedef struct {
    depth_t depth;
    uint32_t gdb_count, core_count; /* cores of the first `core_count` */
    int32_t gdb_ranks[MAX_GDB_RANKS];
} examination_t;

/* `run_dir` and `host_dir` must outlive it. */
host_t *host_open(const char *run_dir, const char *host_dir, problem_t *problem);
void host_close(host_t *host);

board_t *host_board(host_t *host);

/* Finds new ranks and reads them all. The array lasts until the next call. */
const pulse_t *host_sample(host_t *host, size_t *count);

/* Do all the ranks that are due on this host have a record? */
bool host_is_complete(const host_t *host);

void host_snapshots(host_t *host, uint32_t spec_count, bool with_history, snapshots_t *list);

/* Adds to `evidence`. With gdb ranks it only attaches gdb, whose output goes under `directory`. */
void host_examine(host_t *host, const examination_t *examination, const char *directory,
                  evidence_t *evidence);

#endif
