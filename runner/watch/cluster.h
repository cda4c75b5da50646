/* All the hosts of a job as one. */
#ifndef CHAOS_WATCH_CLUSTER_H
#define CHAOS_WATCH_CLUSTER_H

#include "runner/watch/host.h"

typedef struct cluster cluster_t;

/* `np` may be 0: the ranks then tell. The paths must outlive the cluster. */
cluster_t *cluster_open(const char *run_dir, const char *host_dir, int np, problem_t *problem);
void cluster_close(cluster_t *cluster);

/* The command's own host's; its attention and signals reach all the others. */
board_t *cluster_board(cluster_t *cluster);

/* One pulse for each rank, by rank. The array lasts until the next call. */
const pulse_t *cluster_sample(cluster_t *cluster, size_t *np);

/* Times in the snapshots count from when the cluster was opened. */
snapshots_t cluster_snapshots(cluster_t *cluster, uint32_t spec_count, bool with_history);

/* As host_examine(). */
void cluster_examine(cluster_t *cluster, const examination_t *examination, const char *directory,
                     evidence_t *evidence);

#endif
