#include "runner/launch/launcher.h"

#include "protocol/launcher.h"
#include "runner/launch/line.h"
#include "runner/launch/machine.h"
#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

/* These run the rest of their line as a command. */
#define WRAPPERS "env timeout time nice nohup stdbuf taskset numactl"

/* Open MPI passes only its own variables to other hosts. It takes more through -x or through
 * mca_base_env_list, and refuses both at once. */
static strings_t export_to_open_mpi(const char *program, const strings_t *line, strings_t *settings)
{
    g_autofree char *list = machine_env_list(program, line, settings);
    bool has_list = list && *list;
    strings_t words = {0};

    EACH (setting, *settings) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));

        if (!g_str_has_prefix(name, "OMPI_") && !g_str_has_prefix(name, "PRTE_")) {
            strings_add(&words, "-x");
            strings_add(&words, name);
            text_append(&list, ";%s", name);
        }
    }
    if (has_list) {
        g_autofree char *assignment = g_strconcat("OMPI_MCA_" ENV_LIST "=", list, NULL);

        settings_put(settings, assignment, true);
        strings_clear(&words);
    }
    return words;
}

enum { OPEN_MPI, HYDRA, NONE };

static const launcher_t launchers[] = {
    [OPEN_MPI] = {.name = "mpirun",
                  .programs = OPEN_MPI_PROGRAMS,
                  .rank_phrase = "process rank ",
                  .belongs_to_mpi = true,
                  .export = export_to_open_mpi},
    [HYDRA] = {.name = "mpiexec.hydra", .programs = HYDRA_PROGRAMS, .belongs_to_mpi = true},
    [NONE] = {.name = "none", .programs = "", .is_none = true},
    {.name = "srun",
     .programs = "srun",
     .options = "--mpi=pmix --kill-on-bad-exit",
     .rank_phrase = ": task ",
     .leaves_host = true},
};

static const launcher_t *launcher_called(const char *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        if (word_listed(launchers[i].programs, text_base_name(program))) {
            return &launchers[i];
        }
    }
    return NULL;
}

bool launcher_check(const schedule_t *schedule, problem_t *problem)
{
    const char *names[G_N_ELEMENTS(launchers)];
    int index;

    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        names[i] = launchers[i].name;
    }
    return !schedule->launcher || parse_choice(schedule->launcher, "launcher", names,
                                               G_N_ELEMENTS(names), &index, problem);
}

static bool has_no_launcher(const schedule_t *schedule)
{
    return schedule->server || g_strcmp0(schedule->launcher, launchers[NONE].name) == 0;
}

int launcher_position(const schedule_t *schedule)
{
    const strings_t *argv = &schedule->argv;
    bool is_wrapped = argv->count && word_listed(WRAPPERS, text_base_name(argv->items[0]));

    for (size_t i = 0; !has_no_launcher(schedule) && schedule->suite != true && i < argv->count &&
                       (i == 0 || is_wrapped);
         i++) {
        if (!strchr(argv->items[i], '=') && launcher_called(argv->items[i])) {
            return (int)i;
        }
    }
    return UNSET;
}

size_t launcher_program(const schedule_t *schedule)
{
    int launcher = launcher_position(schedule);
    size_t program = launcher == UNSET ? 0 : line_program(&schedule->argv, (size_t)launcher);

    return program < schedule->argv.count ? program : 0;
}

char *schedule_title(const schedule_t *schedule)
{
    enum { LONGEST = 60 };
    size_t program = launcher_program(schedule);
    char *title =
        g_strdup(schedule->job ? schedule->job : text_base_name(schedule->argv.items[program]));

    for (size_t i = program + 1; schedule->started_by && i < schedule->argv.count &&
                                 strlen(title) + strlen(schedule->argv.items[i]) < LONGEST;
         i++) {
        text_append(&title, " %s", schedule->argv.items[i]);
    }
    return title;
}

const char *schedule_launcher(const schedule_t *schedule)
{
    int position = launcher_position(schedule);

    return position != UNSET    ? schedule->argv.items[position]
           : schedule->launcher ? schedule->launcher
                                : launchers[OPEN_MPI].name;
}

const launcher_t *launcher_of(const schedule_t *schedule)
{
    const launcher_t *launcher =
        has_no_launcher(schedule) ? &launchers[NONE] : launcher_called(schedule_launcher(schedule));

    /* MPICH also has an mpirun. */
    return launcher->belongs_to_mpi && machine_mpi_flavour(schedule_launcher(schedule)) == MPI_HYDRA
               ? &launchers[HYDRA]
               : launcher;
}

const char *schedule_mpirun(const schedule_t *schedule)
{
    return launcher_of(schedule)->belongs_to_mpi ? schedule_launcher(schedule) : "mpirun";
}

static bool is_host_option(const char *word)
{
    const char *name = word + strspn(word, "-");
    g_autofree char *option = g_strndup(name, strcspn(name, "="));

    return *word == '-' &&
           word_listed("H host hosts hostfile machinefile default-hostfile rankfile rf", option);
}

static bool names_hosts(const schedule_t *schedule)
{
    int position = launcher_position(schedule);
    g_autofree bool *is_launchers =
        position == UNSET ? NULL : line_launcher_words(&schedule->argv, (size_t)position);
    bool names = false;

    EACH (word, schedule->launcher_options) {
        names = names || is_host_option(*word);
    }
    for (size_t i = 0; is_launchers && i < schedule->argv.count; i++) {
        names = names || (is_launchers[i] && is_host_option(schedule->argv.items[i]));
    }
    return names;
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
    return !has_no_launcher(schedule) &&
           (names_hosts(schedule) || launcher_of(schedule)->leaves_host ||
            allocation_has_other_hosts() || getenv("PBS_NODEFILE") || getenv("LSB_JOBID") ||
            getenv("OMPI_MCA_orte_default_hostfile"));
}

int launcher_allocated_tasks(void)
{
    int tasks = slurm_tasks(getenv("SLURM_NTASKS"), ALL_NODES);

    tasks = tasks ? tasks : slurm_tasks(getenv("SLURM_TASKS_PER_NODE"), ALL_NODES);
    return tasks ? tasks : UNSET;
}
