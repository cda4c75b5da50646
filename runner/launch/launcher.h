/* What starts a schedule's ranks, and where. */
#ifndef CHAOS_LAUNCH_LAUNCHER_H
#define CHAOS_LAUNCH_LAUNCHER_H

#include "runner/parse/schedule.h"

/* Is the job the user's own mpirun or srun line? */
bool schedule_has_own_launcher(const schedule_t *schedule);
/* The launcher's name, as it is looked up on PATH. */
const char *schedule_launcher(const schedule_t *schedule);
bool schedule_uses_srun(const schedule_t *schedule);
/* The mpirun that tells which MPI the job uses, even where srun starts it. */
const char *schedule_mpirun(const schedule_t *schedule);
/* Might ranks start on other hosts? */
bool schedule_leaves_host(const schedule_t *schedule);

/* The sum over the programs of a launcher's line; UNSET if one gives none. */
int launcher_ranks_in_line(const strings_t *argv);
/* The tasks of the Slurm allocation that we run in, or UNSET. */
int launcher_allocated_tasks(void);

#endif
