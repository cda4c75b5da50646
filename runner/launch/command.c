#include "runner/launch/command.h"

#include "runner/launch/builtin.h"
#include "runner/launch/environment.h"
#include "runner/launch/launcher.h"
#include "runner/launch/machine.h"
#include "runner/layout/install.h"

#include <string.h>

/* Open MPI passes only its own variables to other hosts; -x adds ours. */
static void export_settings(const schedule_t *schedule, command_t *command)
{
    if (!schedule_leaves_host(schedule) || schedule_uses_srun(schedule) ||
        !flavour_is_open_mpi(machine_mpi_flavour(schedule_launcher(schedule)))) {
        return;
    }
    for (size_t i = 0; i < command->settings.count; i++) {
        const char *setting = command->settings.items[i];
        OWNED char *name = text_format("%.*s", (int)strcspn(setting, "="), setting);
        if (!text_starts_with(name, "OMPI_") && !text_starts_with(name, "PRTE_")) {
            strings_add(&command->argv, "-x");
            strings_add(&command->argv, name);
        }
    }
}

static void add_program(const schedule_t *schedule, const job_t *job, strings_t *argv)
{
    if (!job) {
        strings_add_all(argv, &schedule->argv);
        return;
    }
    OWNED char *directory = install_path(JOB_DIR);
    OWNED char *path = text_format("%s/%s", directory, job->program ? job->program : job->name);
    strings_add(argv, path);
    if (job->argument) {
        strings_add(argv, job->argument);
    }
}

static void add_own_line(const schedule_t *schedule, command_t *command)
{
    for (size_t i = 1; i < schedule->argv.count; i++) {
        strings_add(&command->argv, schedule->argv.items[i]);
        if (strcmp(schedule->argv.items[i], ":") == 0) {
            export_settings(schedule, command);
        }
    }
}

static void add_ranks(const schedule_t *schedule, const job_t *job, strings_t *argv)
{
    OWNED char *np = text_format("%d", schedule->np);

    strings_add(argv, "-n");
    strings_add(argv, np);
    /* A launcher takes a lone colon as the start of another program. */
    if (!job && strings_has(&schedule->argv, ":")) {
        OWNED char *words = strings_shell_line(&schedule->argv);
        OWNED char *script = text_format("exec %s", words);
        strings_add(argv, "bash");
        strings_add(argv, "-c");
        strings_add(argv, script);
    } else {
        add_program(schedule, job, argv);
    }
}

command_t command_build(const schedule_t *schedule, const placement_t *placement)
{
    problem_t resolved_already;
    const job_t *job = schedule->job ? job_find(schedule->job, &resolved_already) : NULL;
    command_t command = {.settings = environment_build(schedule, placement, job)};

    strings_add(&command.argv, schedule_launcher(schedule));
    /* Before the user's options, which can so override them. */
    if (schedule_uses_srun(schedule) && !schedule_has_own_launcher(schedule)) {
        strings_add(&command.argv, "--mpi=pmix");
        strings_add(&command.argv, "--kill-on-bad-exit");
    }
    strings_add_all(&command.argv, &schedule->launcher_options);
    export_settings(schedule, &command);
    if (schedule_has_own_launcher(schedule)) {
        add_own_line(schedule, &command);
    } else {
        add_ranks(schedule, job, &command.argv);
    }
    return command;
}

void command_clear(command_t *command)
{
    strings_clear(&command->argv);
    strings_clear(&command->settings);
}
