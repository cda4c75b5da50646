/* chaos run and chaos replay. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/launch/builtin.h"
#include "runner/launch/input.h"
#include "runner/parse/values.h"
#include "runner/run/executor.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const options_t *options;
    schedule_t schedule;
    int expected;
    bool is_replay, was_held;
    executor_t executor;
    result_t tally; /* of the runs so far */
} task_t;

static FILE *output_stream(const options_t *options)
{
    return options->json ? stderr : stdout;
}

static void show_output(const options_t *options, const result_t *result)
{
    for (int rank = 0; rank < result->np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, result->dir, rank);
        size_t size = 0;
        g_autofree char *output = file_read(path, SIZE_MAX / 8, &size);

        if (output && size > 0) {
            fprintf(output_stream(options), "--- rank %d\n", rank);
            fwrite(output, 1, size, output_stream(options));
        }
    }
}

static void hold(task_t *task, const result_t *result)
{
    EACH (process, result->processes) {
        fprintf(stderr, "rank %d: on %s, run: gdb -p %d\n", process->rank, process->host,
                process->pid);
    }
    fputs("holding the job; Ctrl-C ends it\n", stderr);
    task->was_held = true;
    executor_hold(&task->executor);
}

/* NULL if there is nowhere to put the result. */
static result_t *run_once(task_t *task, problem_t *problem)
{
    g_autofree char *directory = directory_make_unique(task->options->out, "run", problem);
    request_t request = {.schedule = &task->schedule,
                         .directory = directory,
                         .keeps_failed_job = task->options->hold};

    if (!directory) {
        return NULL;
    }

    result_t *result = task->executor.run(&task->executor, &request);
    if (task->options->show_output) {
        show_output(task->options, result);
    }
    task->tally.runs++;
    task->tally.reproduced += verdict_is_bad(result->verdict) && !result->interrupted;
    *PUSH(task->tally.results) =
        (repetition_t){result->verdict, g_strdup(result->signature), g_strdup(result->dir)};
    return result;
}

static int worse_code(int code, const task_t *task, const result_t *result)
{
    int own = verdict_exit_code(result->verdict, task->expected);

    own = own == 0 && result->unsaved ? EXIT_UNTESTED : own;
    /* In a saved schedule a place may have gone; on the command line it is mistyped. */
    own = result->lacks_place && task->options->given.spec_count ? EXIT_USAGE : own;
    return code == EXIT_FOUND || !own ? code : own;
}

/* The first failure's own fields stand beside the counts. */
static void report(const task_t *task, const result_t *result)
{
    result_t shown = *result;

    shown.runs = task->tally.runs;
    shown.reproduced = task->tally.reproduced;
    shown.results = task->tally.results;
    print_document(task->options, &(document_t){.run = &shown});
    if (!task->options->json && (task->is_replay || task->options->repeat)) {
        printf("failed in %d of %d runs\n", shown.reproduced, shown.runs);
        fflush(stdout);
    }
}

static int run_task(task_t *task)
{
    task->executor.options.is_only_launch = task->options->repeat <= 1 && !task->schedule.compare;
    g_autoptr(result_t) shown = NULL;
    problem_t problem;
    int code = 0;

    if (task->options->repeat > 1) {
        task->schedule.isolate = true;
    }
    if (!task->executor.options.is_only_launch && !task->schedule.job && !input_keep(&problem)) {
        return complain(&problem, EXIT_USAGE);
    }

    do {
        g_autoptr(result_t) result = run_once(task, &problem);

        if (!result) {
            return complain(&problem, EXIT_UNTESTED);
        }
        code = worse_code(code, task, result);
        if (!shown ||
            (result->verdict != VERDICT_PASS && !result->interrupted &&
             !verdict_is_bad(shown->verdict)) ||
            task->executor.session) {
            result_free(shown);
            shown = g_steal_pointer(&result);
        }
    } while ((uint64_t)task->tally.runs < task->options->repeat && !interrupted_by() &&
             !task->executor.session &&
             (task->is_replay || (!task->tally.reproduced && shown->verdict != VERDICT_UNTESTED)));
    report(task, shown);
    if (code == 0 && !input_was_whole(&problem)) {
        code = complain(&problem, EXIT_UNTESTED);
    }
    if (task->executor.session && !interrupted_by()) {
        hold(task, shown);
    }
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

static int run_schedule(const options_t *options, const char *path, bool is_replay)
{
    session_options_t session = {.skips_gdb = options->no_gdb && !options->core,
                                 .wants_core = options->core,
                                 .gdb_script = options->gdb_script,
                                 .shows_progress = isatty(STDERR_FILENO) && !options->follow,
                                 .follow = options->follow ? output_stream(options) : NULL};
    task_t task = {
        .options = options, .is_replay = is_replay, .executor = executor_create(&session, NULL)};
    problem_t problem;
    int code = !prepare(&task, path, &problem) ? complain(&problem, EXIT_USAGE)
               : options->dry_run              ? print_dry_run(options, &task.schedule)
                                               : run_task(&task);

    executor_close(&task.executor);
    schedule_clear(&task.schedule);
    schema_clear(&result_schema, &task.tally);
    return code;
}

int command_run(const options_t *options)
{
    problem_t problem;
    g_autofree char *scenario =
        options->scenario ? scenario_find(options->scenario, &problem) : NULL;

    if (options->scenario && options->schedule_file) {
        fail(&problem, "give --schedule or --scenario, not both");
        return complain(&problem, EXIT_USAGE);
    }
    return options->scenario && !scenario
               ? complain(&problem, EXIT_USAGE)
               : run_schedule(options, scenario ? scenario : options->schedule_file, false);
}

int command_replay(const options_t *options)
{
    problem_t problem;

    if (options->operands.count == 0) {
        fail(&problem, "which schedule? usage: chaos replay FILE");
        return complain(&problem, EXIT_USAGE);
    }

    const char *operand = options->operands.items[0];
    g_autofree char *path =
        g_build_filename(operand, file_exists(operand, SCHEDULE_FILE) ? SCHEDULE_FILE : NULL, NULL);
    return run_schedule(options, path, true);
}
