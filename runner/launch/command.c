#include "runner/launch/command.h"

#include "protocol/board.h"
#include "runner/launch/builtin.h"
#include "runner/launch/environment.h"
#include "runner/launch/launcher.h"
#include "runner/launch/line.h"
#include "runner/launch/machine.h"
#include "runner/launch/pretend.h"
#include "runner/layout/install.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_DOWN_TIME (200 * MILLISECOND)

static void add_program(const schedule_t *schedule, const job_t *job, strings_t *argv)
{
    if (!job) {
        strings_add_all(argv, &schedule->argv);
        return;
    }
    g_autofree char *path = job_path(job, schedule);
    strings_add(argv, path);
    if (job->argument) {
        strings_add(argv, job->argument);
    }
}

static void add_ranks(const schedule_t *schedule, const job_t *job, strings_t *argv)
{
    g_autofree char *np = g_strdup_printf("%d", schedule->np);

    strings_add(argv, "-n");
    strings_add(argv, np);
    /* A launcher takes a lone colon as the start of another program. */
    if (!job && strings_has(&schedule->argv, ":")) {
        g_autofree char *words = strings_shell_line(&schedule->argv);
        g_autofree char *script = g_strdup_printf("exec %s", words);
        strings_add(argv, "bash");
        strings_add(argv, "-c");
        strings_add(argv, script);
    } else {
        add_program(schedule, job, argv);
    }
}

typedef struct {
    const schedule_t *schedule;
    const placement_t *placement;
    const job_t *job;
    command_t *command;
} builder_t;

/* A value that the line gives to one of the loader's variables would push the injector out, so
 * ours is laid over it. NULL for any other word. */
static char *with_injector(const builder_t *builder, const char *name, const char *value)
{
    if (!word_listed("LD_PRELOAD LD_LIBRARY_PATH ASAN_OPTIONS", name)) {
        return NULL;
    }

    OWNED_SCHEDULE schedule_t schedule = schedule_copy(builder->schedule);
    g_autofree char *assignment = g_strconcat(name, "=", value, NULL);
    settings_put(&schedule.environment, assignment, true);
    OWNED_STRINGS strings_t settings =
        environment_build(&schedule, builder->placement, builder->job);
    return g_strdup(settings_get(&settings, name));
}

static void add_launcher_word(const builder_t *builder, const char *word)
{
    strings_t *argv = &builder->command->argv;
    const char *last = argv->count > 0 ? argv->items[argv->count - 1] : "";
    bool is_value = argv->count > 1 && word_listed("-genv -env", argv->items[argv->count - 2]);
    const char *list = settings_get(&builder->command->settings, "OMPI_MCA_" ENV_LIST);
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    g_autofree char *alone = is_value ? with_injector(builder, last, word) : NULL;
    g_autofree char *value =
        parts[0] && parts[1] ? with_injector(builder, parts[0], parts[1]) : NULL;

    if (value) {
        strings_add_format(argv, "%s=%s", parts[0], value);
    } else {
        strings_add(argv, alone ? alone : list && strcmp(last, ENV_LIST) == 0 ? list : word);
    }
}

static strings_t exports_of(const builder_t *builder)
{
    const schedule_t *schedule = builder->schedule;
    const launcher_t *launcher = launcher_of(schedule);
    OWNED_STRINGS strings_t line = {0};

    strings_add_all(&line, &schedule->launcher_options);
    strings_add_all(&line, &schedule->argv);
    return launcher->export && schedule_leaves_host(schedule)
               ? launcher->export(schedule_launcher(schedule), &line, &builder->command->settings)
               : (strings_t){0};
}

/* Ours go before the user's options, which can so override them. */
static void add_options(const builder_t *builder, const strings_t *exports)
{
    OWNED_STRINGS strings_t hosts = pretend_options(builder->schedule);

    strings_add_all(&builder->command->argv, &hosts);
    strings_add_all(&builder->command->argv, exports);
    EACH (word, builder->schedule->launcher_options) {
        add_launcher_word(builder, *word);
    }
}

static void add_own_line(const builder_t *builder, size_t start, const strings_t *exports)
{
    const strings_t *line = &builder->schedule->argv;
    g_autofree bool *is_launchers = line_launcher_words(line, start);

    for (size_t i = 0; i < line->count; i++) {
        if (is_launchers[i]) {
            add_launcher_word(builder, line->items[i]);
        } else {
            strings_add(&builder->command->argv, line->items[i]);
        }
        if (i == start) {
            add_options(builder, exports);
        } else if (strcmp(line->items[i], ":") == 0) {
            strings_add_all(&builder->command->argv, exports);
        }
    }
}

static void add_pair(const builder_t *builder)
{
    const schedule_t *schedule = builder->schedule;
    strings_t *argv = &builder->command->argv;
    char *words[] = {(char *)install_command(), "start-pair", (char *)or_empty(schedule->server),
                     (char *)or_empty(schedule->ready)};

    if (schedule->server || schedule->must_recover == true) {
        strings_add_all(argv, &(strings_t){words, G_N_ELEMENTS(words)});
        strings_add_format(argv, "%" PRIu64,
                           schedule->must_recover != true ? 0
                           : schedule->down_time          ? schedule->down_time
                                                          : DEFAULT_DOWN_TIME);
    }
    add_program(schedule, builder->job, argv);
}

/* --restart is one rank's command, unless it has a launcher of its own. */
static schedule_t as_restarted(const schedule_t *first)
{
    schedule_t again = schedule_copy(first);
    size_t kept = launcher_program(first);
    g_auto(GStrv) words = NULL;

    strings_clear(&again.argv);
    if (g_shell_parse_argv(first->restart, NULL, &words, NULL)) {
        strings_add_all(&again.argv, &(strings_t){words, g_strv_length(words)});
    }
    if (!schedule_has_own_launcher(&again)) {
        strings_clear(&again.argv);
        strings_add_all(&again.argv, &(strings_t){first->argv.items, kept});
        strings_add_all(&again.argv, &(strings_t){(char *[]){"/bin/sh", "-c", first->restart}, 3});
    }
    return again;
}

static command_t build(const schedule_t *schedule, const placement_t *placement)
{
    problem_t resolved_already;

    if (schedule->suite == true) {
        command_t suite = {.settings = environment_of_suite(schedule, placement)};

        strings_add_all(&suite.argv, &schedule->argv);
        return suite;
    }

    const job_t *job = schedule->job ? job_find(schedule->job, &resolved_already) : NULL;
    command_t command = {.settings = environment_build(schedule, placement, job)};
    builder_t builder = {schedule, placement, job, &command};
    OWNED_STRINGS strings_t exports = exports_of(&builder);
    g_auto(GStrv) options = g_strsplit(or_empty(launcher_of(schedule)->options), " ", -1);

    if (launcher_of(schedule)->is_none) {
        add_pair(&builder);
        return command;
    }
    if (schedule_has_own_launcher(schedule)) {
        add_own_line(&builder, (size_t)launcher_position(schedule), &exports);
        return command;
    }
    strings_add(&command.argv, schedule_launcher(schedule));
    strings_add_all(&command.argv, &(strings_t){options, g_strv_length(options)});
    add_options(&builder, &exports);
    add_ranks(schedule, job, &command.argv);
    return command;
}

command_t command_build(const schedule_t *schedule, const placement_t *placement)
{
    OWNED_SCHEDULE schedule_t own = placement->is_restart && schedule->restart
                                        ? as_restarted(schedule)
                                        : schedule_copy(schedule);

    return build(&own, placement);
}

void command_clear(command_t *command)
{
    strings_clear(&command->argv);
    strings_clear(&command->settings);
}
