/* What launchers tell a rank through its environment. */
#ifndef CHAOS_PROTOCOL_LAUNCHER_H
#define CHAOS_PROTOCOL_LAUNCHER_H

#include "protocol/plan.h"

#include <stdlib.h>

/* In each list the first that is set counts. */
#define RANK_VARIABLES       "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"
#define SIZE_VARIABLES       "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"
#define LOCAL_SIZE_VARIABLES "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"

/* The names by which users call each launcher. */
#define OPEN_MPI_PROGRAMS                                                                          \
    "mpirun mpiexec orterun prterun oshrun shmemrun mpirun.openmpi mpiexec.openmpi"
#define HYDRA_PROGRAMS    "mpiexec.hydra mpirun.mpich mpiexec.mpich"
#define LAUNCHER_PROGRAMS OPEN_MPI_PROGRAMS " " HYDRA_PROGRAMS " srun"

/* What they start on each host. */
#define LAUNCHER_DAEMONS "orted prted prte hydra_pmi_proxy"

enum { ALL_NODES = -1 };

/* The tasks on one node, counted from 0, or on all, from a layout of Slurm's such
 * as 28(x8),4. 0 if it does not say. */
static inline int slurm_tasks(const char *layout, long node)
{
    long total = 0, first = 0;

    for (char *rest; layout && *layout; layout = rest + (*rest == ',')) {
        long tasks = strtol(layout, &rest, 10), nodes = 1;
        if (rest[0] == '(' && rest[1] == 'x') {
            nodes = strtol(rest + 2, &rest, 10);
            rest += *rest == ')';
        }
        if (tasks < 1 || tasks > MAX_RANKS || nodes < 1 || nodes > MAX_RANKS) {
            return 0;
        }
        if (node >= first && node < first + nodes) {
            return (int)tasks;
        }
        first += nodes;
        total += tasks * nodes;
    }
    return node == ALL_NODES && total <= MAX_RANKS ? (int)total : 0;
}

#endif
