#include "runner/launch/launcher.h"

#include "protocol/launcher.h"

#include <stdlib.h>
#include <string.h>

bool schedule_has_own_launcher(const schedule_t *schedule)
{
    return schedule->argv.count &&
           word_listed("mpirun mpiexec orterun prterun srun mpirun.openmpi "
                       "mpiexec.openmpi mpiexec.hydra mpirun.mpich mpiexec.mpich",
                       text_base_name(schedule->argv.items[0]));
}

const char *schedule_launcher(const schedule_t *schedule)
{
    if (schedule_has_own_launcher(schedule)) {
        return schedule->argv.items[0];
    }
    return schedule->launcher == LAUNCHER_SRUN ? "srun" : "mpirun";
}

bool schedule_uses_srun(const schedule_t *schedule)
{
    return strcmp(text_base_name(schedule_launcher(schedule)), "srun") == 0;
}

const char *schedule_mpirun(const schedule_t *schedule)
{
    return schedule_uses_srun(schedule) ? "mpirun" : schedule_launcher(schedule);
}

static bool names_hosts(const strings_t *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        OWNED char *option = text_copy(word + strspn(word, "-"));
        option[strcspn(option, "=")] = '\0';
        if (*word == '-' &&
            word_listed("H host hosts hostfile machinefile default-hostfile rankfile rf", option)) {
            return true;
        }
    }
    return false;
}

int launcher_ranks_in_line(const strings_t *argv)
{
    long total = 0, current = 0;

    for (size_t i = 1; i <= argv->count; i++) {
        const char *word = argv->items[i];
        if (!word || strcmp(word, ":") == 0) {
            if (current <= 0) {
                return UNSET;
            }
            total += current > MAX_RANKS ? MAX_RANKS + 1 : current;
            current = 0;
        } else if (!current && argv->items[i + 1] &&
                   word_listed("-n -np --n --np --ntasks", word)) {
            current = strtol(argv->items[i + 1], NULL, 10);
        } else if (!current && text_starts_with(word, "--ntasks=")) {
            current = strtol(strchr(word, '=') + 1, NULL, 10);
        }
    }
    return (int)total;
}

/* A batch script of one node runs on that node, and mpirun then stays there. */
static bool allocation_has_other_hosts(void)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");

    return getenv("SLURM_JOB_ID") &&
           !(nodes && strcmp(nodes, "1") == 0 && getenv("SLURMD_NODENAME"));
}

bool schedule_leaves_host(const schedule_t *schedule)
{
    return names_hosts(&schedule->launcher_options) ||
           (schedule_has_own_launcher(schedule) && names_hosts(&schedule->argv)) ||
           schedule_uses_srun(schedule) || allocation_has_other_hosts() || getenv("PBS_NODEFILE") ||
           getenv("LSB_JOBID") || getenv("OMPI_MCA_orte_default_hostfile");
}

int launcher_allocated_tasks(void)
{
    int tasks = slurm_tasks(getenv("SLURM_NTASKS"), ALL_NODES);

    tasks = tasks ? tasks : slurm_tasks(getenv("SLURM_TASKS_PER_NODE"), ALL_NODES);
    return tasks ? tasks : UNSET;
}
