/* chaos run and chaos replay. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/commands/commands.h"
#include "runner/launch/builtin.h"
#include "runner/launch/command.h"
#include "runner/launch/resolve.h"
#include "runner/parse/values.h"
#include "runner/run/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool schedule_from_options(const options_t *options, const char *path, schedule_t *schedule,
                           problem_t *problem)
{
    schedule_init(schedule);
    if (options->given.job && options->given.argv.count) {
        return fail(problem, "give --job or a program after --, not both");
    }
    if (options->given.directory && access(options->given.directory, X_OK) != 0) {
        return fail(problem, "cannot enter %s: %s", options->given.directory, strerror(errno));
    }
    if ((path && !schedule_load(path, schedule, problem)) ||
        !schedule_merge(schedule, &options->given, problem)) {
        return false;
    }
    /* The default job would pass in place of whatever a file that was cut short held. */
    if (options->operands.count && !schedule->spec_count && !schedule->job &&
        !schedule->argv.count) {
        return fail(problem, "%s names no fault and no job", path);
    }
    return schedule_resolve(schedule, problem);
}

int print_dry_run(const options_t *options, const schedule_t *schedule)
{
    OWNED char *run_dir = text_format("%s/RUN", options->out);
    command_t command =
        command_build(schedule, &(placement_t){run_dir, "/dev/shm/RUN", process_cores(), false});
    OWNED_JSON *document = json_object();
    OWNED char *line = strings_shell_line(&command.argv);
    OWNED char *text = schedule_text(schedule);

    put_int(document, "format", RESULT_FORMAT);
    put_text(document, "schedule_text", text);
    for (size_t i = 0; i < command.argv.count; i++) {
        add_text(put_array(document, "argv"), command.argv.items[i]);
    }
    if (!options->json) {
        printf("%s\nenv \\\n", text);
    }
    for (size_t i = 0; i < command.settings.count; i++) {
        OWNED char *word = text_shell_word(command.settings.items[i]);
        add_text(put_array(document, "environment"), command.settings.items[i]);
        if (!options->json) {
            printf("    %s \\\n", word);
        }
    }
    if (options->json) {
        json_print(stdout, document);
    } else {
        printf("    %s\n", line);
    }
    command_clear(&command);
    return 0;
}

static void show_output(const options_t *options, const json_t *result)
{
    FILE *out = options->json ? stderr : stdout;

    for (int rank = 0; rank < get_int(result, "np"); rank++) {
        OWNED char *path = text_format(OUTPUT_FILE_FORMAT, get_text(result, "dir"), rank);
        size_t size = 0;
        OWNED char *output = file_read(path, SIZE_MAX / 8, &size);
        if (output && size > 0) {
            fprintf(out, "--- rank %d\n", rank);
            fwrite(output, 1, size, out);
        }
    }
}

static void hold(session_t *session, const json_t *result)
{
    EACH (process, get(result, "processes")) {
        fprintf(stderr, "rank %d: on %s, run: gdb -p %d\n", (int)get_int(process, "rank"),
                get_text(process, "host"), (int)get_int(process, "pid"));
    }
    fputs("holding the job; Ctrl-C ends it\n", stderr);
    session_hold(session);
}

typedef struct {
    const options_t *options;
    schedule_t schedule;
    int expected;
    bool prints; /* each result as it comes */
    bool was_held;
} task_t;

/* NULL if there is nowhere to put the result. */
static json_t *run_once(task_t *task, problem_t *problem)
{
    const options_t *options = task->options;
    OWNED char *directory = directory_make_unique(options->out, "run", problem);
    session_options_t session_options = {.skips_gdb = options->no_gdb && !options->core,
                                         .wants_core = options->core,
                                         .gdb_script = options->gdb_script,
                                         .shows_progress = isatty(STDERR_FILENO),
                                         .is_only_launch = options->repeat <= 1};

    if (!directory) {
        return NULL;
    }
    session_t *session = session_start(&task->schedule, directory, &session_options, problem);
    json_t *result =
        session ? session_finish(session) : result_untested(&task->schedule, problem->text);
    bool holds = options->hold && !interrupted_by() && get(result, "processes");

    /* Otherwise the report waits until nothing of the job is left. */
    if (!holds) {
        session_stop(session);
    }
    put_text(result, "dir", directory);
    if (options->show_output) {
        show_output(options, result);
    }
    if (task->prints) {
        print_document(options, result);
    }
    if (holds) {
        task->was_held = true;
        hold(session, result);
        session_stop(session);
    }
    return result;
}

static int exit_code_of(const task_t *task, const json_t *result)
{
    int code = verdict_exit_code(verdict_of(result), task->expected);
    code = code == 0 && get_bool(result, "unsaved") ? EXIT_UNTESTED : code;
    return task->was_held ? code : unless_interrupted(code);
}

static bool prepare(task_t *task, const char *path, problem_t *problem)
{
    const options_t *options = task->options;

    task->expected = UNSET;
    if (options->expect && !parse_choice(options->expect, "verdict", verdict_names, VERDICT_COUNT,
                                         &task->expected, problem)) {
        return fail_within(problem, "--expect");
    }
    if (options->gdb_script && access(options->gdb_script, R_OK) != 0) {
        return fail(problem, "cannot read %s: %s", options->gdb_script, strerror(errno));
    }
    interrupts_catch();
    return schedule_from_options(options, path, &task->schedule, problem);
}

static int run_task(task_t *task)
{
    problem_t problem;
    OWNED_JSON *result = run_once(task, &problem);
    return result ? exit_code_of(task, result) : complain(&problem, EXIT_UNTESTED);
}

int command_run(const options_t *options)
{
    task_t task = {.options = options, .prints = true};
    problem_t problem;
    OWNED char *scenario = options->scenario ? scenario_find(options->scenario, &problem) : NULL;

    if (options->scenario && options->schedule_file) {
        fail(&problem, "give --schedule or --scenario, not both");
        return complain(&problem, EXIT_USAGE);
    }
    int code = (options->scenario && !scenario) ||
                       !prepare(&task, scenario ? scenario : options->schedule_file, &problem)
                   ? complain(&problem, EXIT_USAGE)
               : options->dry_run ? print_dry_run(options, &task.schedule)
                                  : run_task(&task);
    schedule_clear(&task.schedule);
    return code;
}

static int replay_task(task_t *task)
{
    const options_t *options = task->options;
    uint64_t repeat = options->repeat ? options->repeat : 1;
    OWNED_JSON *summary =
        json_pack("{sisisi}", "format", RESULT_FORMAT, "runs", 0, "reproduced", 0);
    OWNED_JSON *shown = NULL;
    problem_t problem;
    int code = 0;

    for (uint64_t i = 0; i < repeat && !interrupted_by(); i++) {
        OWNED_JSON *result = run_once(task, &problem);
        if (!result) {
            return complain(&problem, EXIT_UNTESTED);
        }
        bool failed = verdict_is_bad(verdict_of(result)) && !get_bool(result, "interrupted");
        int this_code = exit_code_of(task, result);
        code = code == EXIT_FOUND && this_code <= EXIT_UNTESTED ? code
               : this_code                                      ? this_code
                                                                : code;
        if (!shown || (failed && !verdict_is_bad(verdict_of(shown)))) {
            json_decref(shown);
            shown = json_incref(result);
        }
        put_int(summary, "runs", (int64_t)i + 1);
        put_int(summary, "reproduced", get_int(summary, "reproduced") + failed);
        json_array_append_new(put_array(summary, "results"),
                              json_pack("{sOsOsO}", "verdict", get(result, "verdict"), "signature",
                                        get(result, "signature"), "dir", get(result, "dir")));
    }
    /* The first failure's own fields stand beside the counts. */
    json_object_update_missing(summary, shown);
    if (!task->prints) {
        print_document(options, summary);
    }
    if (!options->json) {
        printf("failed in %d of %d runs\n", (int)get_int(summary, "reproduced"),
               (int)get_int(summary, "runs"));
    }
    return code;
}

int command_replay(const options_t *options)
{
    task_t task = {.options = options, .prints = options->hold && !options->json};
    problem_t problem;

    if (options->operands.count == 0) {
        fail(&problem, "which schedule? usage: chaos replay FILE");
        return complain(&problem, EXIT_USAGE);
    }
    const char *operand = options->operands.items[0];
    OWNED char *path = file_exists(operand, SCHEDULE_FILE)
                           ? text_format("%s/" SCHEDULE_FILE, operand)
                           : text_copy(operand);
    int code = !prepare(&task, path, &problem) ? complain(&problem, EXIT_USAGE)
               : options->dry_run              ? print_dry_run(options, &task.schedule)
                                               : replay_task(&task);
    schedule_clear(&task.schedule);
    return code;
}
