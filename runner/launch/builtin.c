#include "runner/launch/builtin.h"

#include "runner/base/files.h"
#include "runner/base/nearest.h"
#include "runner/launch/launcher.h"
#include "runner/launch/machine.h"
#include "runner/layout/install.h"
#include "runner/parse/schedule.h"
#include "runner/parse/values.h"

#include <string.h>

#define SCHEDULE_SUFFIX ".chaos"

const job_t *job_find(const char *name, problem_t *problem)
{
    g_autofree char *wanted = name_normalised(name);
    nearest_t nearest = {.word = wanted};

    for (size_t i = 0; i < job_count; i++) {
        if (strcmp(job_table[i].name, wanted) == 0) {
            return &job_table[i];
        }
        nearest_consider(&nearest, job_table[i].name);
    }
    fail(problem,
         "unknown job '%s'; did you mean %s? (see `chaos list jobs`; a program of your own goes "
         "after `--`)",
         name, nearest.best);
    return NULL;
}

strings_t scenario_names(void)
{
    g_autofree char *directory = install_path(SCENARIO_DIR);
    OWNED_STRINGS strings_t files = directory_list(directory);
    strings_t names = {0};

    for (size_t i = 0; i < files.count; i++) {
        char *suffix = strstr(files.items[i], SCHEDULE_SUFFIX);
        if (suffix) {
            *suffix = '\0';
            strings_add(&names, files.items[i]);
        }
    }
    return names;
}

char *scenario_find(const char *name, problem_t *problem)
{
    OWNED_STRINGS strings_t names = scenario_names();
    g_autofree char *wanted = name_normalised(name);
    nearest_t nearest = {.word = wanted};

    if (strings_has(&names, wanted)) {
        g_autofree char *relative = g_strdup_printf(SCENARIO_DIR "/%s" SCHEDULE_SUFFIX, wanted);
        return install_path(relative);
    }
    for (size_t i = 0; i < names.count; i++) {
        nearest_consider(&nearest, names.items[i]);
    }
    fail(problem, "unknown scenario '%s'; did you mean %s? (see `chaos list scenarios`)", name,
         nearest.best ? nearest.best : "none");
    return NULL;
}

char *job_path(const job_t *job, const schedule_t *schedule)
{
    g_autofree char *directory =
        install_job_dir(machine_mpi_flavour(schedule_mpirun(schedule)) == MPI_HYDRA);

    return g_strdup_printf("%s/%s", directory, job->program ? job->program : job->name);
}
