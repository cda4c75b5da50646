#include "injector/runtime/identity.h"

#include "protocol/hash.h"
#include "protocol/launcher.h"

#include <errno.h>
#include <string.h>

static int number_from_environment(const char *const names[], int otherwise)
{
    for (; *names; names++) {
        const char *text = getenv(*names);
        long value = text ? strtol(text, NULL, 10) : -1;
        if (value >= 0 && value <= MAX_RANKS) {
            return (int)value;
        }
    }
    return otherwise;
}

void identity_forget_outer_job(void)
{
    static const char *const names[] = {RANK_VARIABLES};

    if (word_listed(OPEN_MPI_PROGRAMS " " HYDRA_PROGRAMS " " LAUNCHER_DAEMONS,
                    program_invocation_short_name)) {
        for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
            unsetenv(names[i]);
        }
    }
}

int identity_rank(void)
{
    int rank = number_from_environment((const char *const[]){RANK_VARIABLES, NULL}, -1);

    return rank < MAX_RANKS ? rank : -1;
}

int identity_world_size(void)
{
    return number_from_environment((const char *const[]){SIZE_VARIABLES, NULL},
                                   identity_rank() + 1);
}

int identity_local_size(void)
{
    /* Pretended hosts share their cores, and one watcher. */
    if (getenv(ENV_REAL_HOST)) {
        return identity_world_size();
    }

    int node = number_from_environment((const char *const[]){"SLURM_NODEID", NULL}, MAX_RANKS);

    return number_from_environment((const char *const[]){LOCAL_SIZE_VARIABLES, NULL},
                                   slurm_tasks(getenv("SLURM_STEP_TASKS_PER_NODE"), node));
}

bool identity_is_spawned(void)
{
    return getenv("OMPI_PARENT_PORT") != NULL;
}

bool identity_is_server(void)
{
    const char *side = getenv(ENV_SIDE);

    return side && strcmp(side, "server") == 0;
}

uint64_t identity_job(void)
{
    const char *name = getenv("PMIX_NAMESPACE");

    return hash_text(0, name ? name : "") + identity_is_server();
}
