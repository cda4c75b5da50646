/* chaos sweep and chaos shrink. */
#include "runner/sweep/sweep.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/report/report.h"
#include "runner/sweep/shrink.h"

#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_BUDGET (60 * SECOND)

static void put_strings(json_t *object, const char *key, const strings_t *list)
{
    put_array(object, key);
    for (size_t i = 0; i < list->count; i++) {
        if (!has_text(get(object, key), list->items[i])) {
            add_text(get(object, key), list->items[i]);
        }
    }
}

static json_t *define(const options_t *options)
{
    OWNED_SCHEDULE schedule_t schedule = schedule_copy(&options->given);
    json_t *definition = json_object();

    if (schedule.argv.count) {
        schedule.directory = getcwd(NULL, 0);
    }
    OWNED char *text = schedule_text(&schedule);
    put_text(definition, "mode",
             sweep_mode_names[options->matrix       ? MODE_MATRIX
                              : options->exhaustive ? MODE_EXHAUSTIVE
                                                    : MODE_RANDOM]);
    put_text(definition, "schedule", text);
    put_strings(definition, "jobs", options->jobs.count ? &options->jobs : &options->operands);
    put_strings(definition, "np", &options->rank_counts);
    put_strings(definition, "transports", &options->transports);
    put_strings(definition, "classes", &options->classes);
    if (options->classes.count == 0 && schedule.spec_count == 0) {
        add_text(get(definition, "classes"), class_names[CLASS_LEGAL]);
    }
    put_int(definition, "shard", (int64_t)options->shard);
    put_int(definition, "shards", (int64_t)options->shard_count);
    return definition;
}

static bool names_job(const options_t *options)
{
    return options->jobs.count || options->operands.count || options->given.argv.count;
}

/* The latest sweep with this definition; with no job given, the latest of all,
 * whose definition then replaces ours. */
static char *find_resumable(const options_t *options, json_t **definition)
{
    OWNED_STRINGS strings_t found = store_search(options->out);

    for (size_t i = found.count; i-- > 0;) {
        problem_t not_a_sweep;
        OWNED_JSON *header = json_open(found.items[i], SWEEP_FILE, &not_a_sweep);
        json_t *stored = get(header, "definition");
        if (stored && (!names_job(options) || json_equal(stored, *definition))) {
            json_decref(*definition);
            *definition = json_incref(stored);
            return text_copy(found.items[i]);
        }
    }
    return NULL;
}

static bool check_usage(const options_t *options, bool resumes, problem_t *problem)
{
    if (options->matrix && options->exhaustive) {
        return fail(problem, "give --matrix or --exhaustive, not both");
    }
    if ((options->jobs.count > 0) + (options->operands.count > 0) +
            (options->given.argv.count > 0) >
        1) {
        return fail(problem, "give built-in jobs or a program after --, not both");
    }
    if (resumes || names_job(options)) {
        return true;
    }
    return options->resume ? fail(problem, "there is no sweep to resume in %s", options->out)
                           : fail(problem, "which job? Give --job NAME, or a program after --");
}

static int print_space(const options_t *options, const space_t *space)
{
    OWNED_JSON *document =
        json_pack("{siss}", "format", RESULT_FORMAT, "mode", sweep_mode_names[space->mode]);

    for (size_t i = 0; i < space->cell_count; i++) {
        add_text(put_array(document, "cells"), space->cells[i].title);
        if (!options->json) {
            printf("job:   %s\n", space->cells[i].title);
        }
    }
    for (size_t i = 0; i < space->fault_count; i++) {
        OWNED char *text = spec_text(&space->faults[i]);
        add_text(put_array(document, "faults"), text);
        if (!options->json) {
            printf("fault: %s\n", text);
        }
    }
    if (options->json) {
        json_print(stdout, document);
    }
    return 0;
}

static int run_and_report(const options_t *options, space_t *space, store_t *store)
{
    bool has_end = options->trials || space->mode != MODE_RANDOM;
    sweep_limits_t limits = {.budget = options->budget ? options->budget
                                       : has_end       ? 0
                                                       : DEFAULT_BUDGET,
                             .trials = options->trials,
                             .lanes = options->parallel,
                             .stops_at_first = options->first,
                             .may_loop = !options->no_loop,
                             .shrinks = !options->no_shrink,
                             .skips_gdb = options->no_gdb,
                             .shows_progress = isatty(STDERR_FILENO)};
    OWNED_STRINGS strings_t directories = {0};
    problem_t problem, unreadable;
    sweep_end_t end = sweep_run(space, store, &limits, &problem);

    strings_add(&directories, store->directory);
    OWNED_JSON *summary = store_summarise(&directories, &unreadable);
    if (!summary) {
        return complain(&unreadable, EXIT_UNTESTED);
    }
    if (end == SWEEP_CONTROL_FAILED && !interrupted_by()) {
        put_text(summary, "untested", problem.text);
    } else if (end == SWEEP_BROKE || interrupted_by()) {
        add_text(get(summary, "notes"), "the sweep was cut short; go on with --resume");
    } else if (get_int(summary, "trials") == 0) {
        add_text(get(summary, "notes"),
                 "no trial ran: the job reaches none of these faults, or the budget is too short");
    }
    if (end != SWEEP_DONE && !interrupted_by()) {
        complain(&problem, 0);
    }
    print_document(options, summary);
    return unless_interrupted(json_array_size(get(summary, "findings"))              ? EXIT_FOUND
                              : end != SWEEP_DONE || get_int(summary, "trials") == 0 ? EXIT_UNTESTED
                                                                                     : 0);
}

int command_sweep(const options_t *options)
{
    OWNED_JSON *definition = define(options);
    OWNED char *resumed = options->resume ? find_resumable(options, &definition) : NULL;
    space_t space = {0};
    store_t store = {.log = -1};
    problem_t problem;
    int code;

    interrupts_catch();
    if (!check_usage(options, resumed != NULL, &problem) ||
        !space_build(definition, &space, &problem)) {
        code = complain(&problem, EXIT_USAGE);
    } else if (options->dry_run) {
        code = print_space(options, &space);
    } else if (resumed ? store_reopen(&store, resumed, &problem)
                       : store_create(&store, options->out, definition, &problem)) {
        if (options->resume && !resumed) {
            fprintf(stderr, "chaos: %s has no such sweep to resume, so it starts afresh\n",
                    options->out);
        }
        code = run_and_report(options, &space, &store);
    } else {
        code = complain(&problem, EXIT_UNTESTED);
    }
    store_close(&store);
    space_clear(&space);
    return code;
}

static int report_shrunk(const options_t *options, const shrink_t *shrink,
                         const schedule_t *schedule, const char *directory)
{
    OWNED char *path = text_format("%s/" SCHEDULE_FILE, directory);
    OWNED_JSON *document = json_pack("{si}", "format", RESULT_FORMAT);
    problem_t problem;

    if (!schedule_save(path, schedule, &problem)) {
        return complain(&problem, EXIT_UNTESTED);
    }
    OWNED_JSON *result = shrink_demonstrate(schedule, directory, options->no_gdb);
    put_text(document, "verdict", get_text(result, "verdict"));
    put_text(document, "signature", shrink->signature);
    put_text(document, "schedule", path);
    put_text(document, "dir", directory);
    put_int(document, "np", schedule->np);
    put_int(document, "runs", shrink->runs);
    put_int(document, "reproduced", shrink->reproduced);
    put_int(document, "launches", shrink->launches);
    OWNED char *replay = report_replay_command(document);
    OWNED char *text =
        text_format("%s\nreproduces %u of %u times with %d ranks and:\n", shrink->signature,
                    shrink->reproduced, shrink->runs, schedule->np);
    put_array(document, "specs");
    for (size_t i = 0; i < schedule->spec_count; i++) {
        OWNED char *spec = spec_text(&schedule->specs[i]);
        add_text(get(document, "specs"), spec);
        text_append(&text, "  %s\n", spec);
    }
    if (2 * shrink->reproduced < shrink->runs) {
        text_append(&text,
                    "it fails too seldom to shrink well: try a longer --budget, or a sweep\n");
    }
    text_append(&text, "%sreplay: %s\n", schedule->spec_count ? "" : "  no fault at all\n", replay);
    if (options->json) {
        json_print(stdout, document);
    } else {
        text_print_safely(stdout, text);
    }
    return 0;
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
    OWNED char *directory = directory_make_unique(options->out, "shrink", &problem);
    if (!directory) {
        return complain(&problem, EXIT_UNTESTED);
    }
    OWNED char *scratch = text_format("%s/scratch", directory);
    shrink_t shrink = {.scratch = scratch,
                       .deadline = clock_after(options->budget ? options->budget : DEFAULT_BUDGET)};
    int code = EXIT_UNTESTED;

    if (shrink_schedule(&shrink, &schedule)) {
        code = report_shrunk(options, &shrink, &schedule, directory);
    } else {
        OWNED_JSON *document =
            json_pack("{sisisi}", "format", RESULT_FORMAT, "runs", shrink.runs, "reproduced", 0);
        fail(&problem, "the schedule did not fail in %u runs of %s, so there is nothing to shrink",
             shrink.runs, schedule.job ? schedule.job : schedule.argv.items[0]);
        complain(&problem, 0);
        directory_remove(directory);
        if (options->json) {
            json_print(stdout, document);
        }
    }
    free(shrink.signature);
    return unless_interrupted(code);
}
