/* chaos shrink. */
#include "runner/sweep/shrink.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/launch/input.h"

typedef struct {
    char *verdict, *signature, *schedule, *dir;
    int32_t np, runs, reproduced, launches;
    strings_t specs;
} shrunk_t;

#define SELF shrunk_t
static const schema_t shrunk_schema =
    SCHEMA(VALUE(verdict, OPTIONAL), VALUE(signature, OPTIONAL), VALUE(schedule, OPTIONAL),
           VALUE(dir, OPTIONAL), VALUE(np, 0), VALUE(runs, 0), VALUE(reproduced, 0),
           VALUE(launches, 0), VALUES(specs, 0));
#undef SELF

static void print_shrunk(const shrunk_t *shrunk)
{
    g_autofree char *replay = report_replay_command(shrunk->schedule);
    g_autofree char *text =
        g_strdup_printf("%s\nreproduces %d of %d times with %d ranks and:\n", shrunk->signature,
                        shrunk->reproduced, shrunk->runs, shrunk->np);

    EACH (spec, shrunk->specs) {
        text_append(&text, "  %s\n", *spec);
    }
    if (2 * shrunk->reproduced < shrunk->runs) {
        text_append(&text,
                    "it fails too seldom to shrink well: try a longer --budget, or a sweep\n");
    }
    text_append(&text, "%sreplay: %s\n", shrunk->specs.count ? "" : "  no fault at all\n", replay);
    text_print_safely(stdout, text);
}

static bool keep(const shrink_t *shrink, const schedule_t *schedule, const char *directory,
                 shrunk_t *shrunk, problem_t *problem)
{
    g_autoptr(result_t) result =
        shrink_demonstrate(shrink->executor, schedule, shrink->signature, directory);

    shrunk->verdict = g_strdup(result ? verdict_names[result->verdict] : "");
    shrunk->signature = g_strdup(shrink->signature);
    shrunk->schedule = g_build_filename(directory, SCHEDULE_FILE, NULL);
    shrunk->dir = g_strdup(directory);
    for (size_t i = 0; i < schedule->spec_count; i++) {
        g_autofree char *spec = spec_text(&schedule->specs[i]);

        strings_add(&shrunk->specs, spec);
    }
    return schedule_save(shrunk->schedule, schedule, problem);
}

static int shrink_in(const options_t *options, schedule_t *schedule, const char *directory)
{
    g_autofree char *scratch = g_build_filename(directory, "scratch", NULL);
    executor_t executor =
        executor_create(&(session_options_t){.skips_gdb = options->no_gdb}, scratch);
    shrink_t shrink = {.executor = &executor,
                       .deadline = clock_after(start_deadline(
                           options, options->budget ? options->budget : DEFAULT_BUDGET))};
    bool fails = shrink_schedule(&shrink, schedule);
    shrunk_t shrunk = {.np = schedule->np,
                       .runs = (int32_t)shrink.runs,
                       .reproduced = (int32_t)shrink.reproduced,
                       .launches = (int32_t)shrink.launches};
    problem_t problem;
    bool is_kept =
        fails ? keep(&shrink, schedule, directory, &shrunk, &problem)
              : fail(&problem,
                     "the schedule did not fail in %u runs of %s, so there is nothing to shrink",
                     shrink.runs, schedule->job ? schedule->job : schedule->argv.items[0]);

    if (!is_kept) {
        directory_remove(directory);
    }
    if (options->json) {
        schema_print(stdout, &shrunk_schema, &shrunk);
    } else if (is_kept) {
        print_shrunk(&shrunk);
    }
    schema_clear(&shrunk_schema, &shrunk);
    g_free(shrink.signature);
    executor_close(&executor);
    return is_kept ? 0 : complain(&problem, EXIT_UNTESTED);
}

int command_shrink(const options_t *options)
{
    OWNED_SCHEDULE schedule_t schedule;
    problem_t problem = {"which schedule? usage: chaos shrink FILE"};

    schedule_init(&schedule);
    interrupts_catch();
    if (options->operands.count == 0 ||
        !schedule_from_options(options, options->operands.items[0], &schedule, &problem)) {
        return complain(&problem, EXIT_USAGE);
    }
    if (options->dry_run) {
        return print_dry_run(options, &schedule);
    }
    schedule.isolate = schedule.job ? schedule.isolate : true;
    if (!schedule.job && !input_keep(&problem)) {
        return complain(&problem, EXIT_USAGE);
    }

    g_autofree char *directory = directory_make_unique(options->out, "shrink", &problem);
    return directory ? unless_interrupted(shrink_in(options, &schedule, directory))
                     : complain(&problem, EXIT_UNTESTED);
}
