/* chaos sweep. */
#include "runner/sweep/sweep.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/launch/input.h"
#include "runner/run/oracle.h"
#include "runner/sweep/programs.h"
#include "runner/sweep/summarise.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_IGNORE_BYTES = 1 << 20 };

static strings_t without_repeats(const strings_t *list)
{
    strings_t once = {0};

    EACH (item, *list) {
        strings_add_once(&once, *item);
    }
    return once;
}

static definition_t define(const options_t *options)
{
    OWNED_SCHEDULE schedule_t schedule = schedule_copy(&options->given);

    if (schedule.argv.count) {
        schedule.directory = getcwd(NULL, 0);
    }

    definition_t definition = {
        .mode = g_strdup(sweep_mode_names[options->matrix       ? MODE_MATRIX
                                          : options->exhaustive ? MODE_EXHAUSTIVE
                                                                : MODE_RANDOM]),
        .schedule = schedule_text(&schedule),
        .jobs = without_repeats(options->jobs.count ? &options->jobs : &options->operands),
        .np = without_repeats(&options->rank_counts),
        .transports = without_repeats(&options->transports),
        .classes = without_repeats(&options->classes),
        .shard = (int32_t)options->shard,
        .shards = (int32_t)options->shard_count};
    if (options->classes.count == 0 && schedule.spec_count == 0) {
        strings_add(&definition.classes,
                    class_names[schedule.must_recover == true ? CLASS_FAILURE : CLASS_LEGAL]);
    }
    return definition;
}

static bool names_job(const options_t *options)
{
    return options->jobs.count || options->operands.count || options->given.argv.count;
}

/* The latest sweep with this definition; with no job given, the latest of all,
 * whose definition then replaces ours. */
static char *find_resumable(const options_t *options, definition_t *definition)
{
    OWNED_STRINGS strings_t found = store_search(options->out);

    for (size_t i = found.count; i-- > 0;) {
        sweep_header_t header = {0};
        problem_t not_a_sweep;

        if (schema_load(found.items[i], SWEEP_FILE, &sweep_header_schema, &header, &not_a_sweep) &&
            (!names_job(options) || definitions_are_equal(&header.definition, definition, false))) {
            schema_clear(&definition_schema, definition);
            *definition = header.definition;
            return g_strdup(found.items[i]);
        }
        schema_clear(&sweep_header_schema, &header);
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

/* A signature as it stands in a report, or in quotes. NULL if it starts with no verdict. */
static char *signature_in(const char *line)
{
    g_autoptr(GString) text = g_string_new(line);

    g_string_replace(text, "\xc2\xa0", " ", 0);
    g_string_replace(text, "\t", " ", 0);
    while (g_string_replace(text, "  ", " ", 0)) {
    }
    for (verdict_t verdict = VERDICT_CRASH; verdict_is_bad(verdict); verdict++) {
        g_autofree char *pattern =
            g_strdup_printf("^ ?(?:signature: |finding \\d+[^:]*: )?(\"?)(%s[: ].*?)\\1 ?$",
                            verdict_names[verdict]);
        g_auto(GStrv) parts = g_regex_split_simple(pattern, text->str, G_REGEX_RAW, 0);

        if (g_strv_length(parts) > 2) {
            return g_strdup(parts[2]);
        }
    }
    return NULL;
}

static bool read_ignored(const char *path, outcome_t *outcome, problem_t *problem)
{
    size_t size;
    g_autofree char *data = file_read(path, MOST_IGNORE_BYTES, &size);

    if (!data) {
        return fail(
            problem,
            "--ignore takes `known` or a file of signatures of at most 1 MiB; cannot read %s: %s",
            path, strerror(errno));
    }

    g_auto(GStrv) lines = text_lines(data, size);
    for (size_t i = 0; lines && lines[i]; i++) {
        g_autofree char *signature = signature_in(g_strstrip(lines[i]));

        if (signature) {
            strings_add(&outcome->ignored, signature);
        } else if (*lines[i] && *lines[i] != '#') {
            return fail(
                problem,
                "%s:%zu: '%.60s' is not a signature, which starts with a verdict such as `hang:`",
                path, i + 1, lines[i]);
        }
    }
    return lines || fail(problem, "%s is not a text file: save it as UTF-8", path);
}

static bool choose_ignored(const options_t *options, outcome_t *outcome, problem_t *problem)
{
    EACH (value, options->ignored) {
        if (strcmp(*value, "known") == 0) {
            outcome->ignores_known = true;
        } else if (!read_ignored(*value, outcome, problem)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    char *mode;
    strings_t cells, faults;
} preview_t;

#define SELF preview_t
static const schema_t preview_schema = SCHEMA(VALUE(mode, 0), VALUES(cells, 0), VALUES(faults, 0));
#undef SELF

static int print_space(const options_t *options, const space_t *space)
{
    preview_t preview = {.mode = g_strdup(sweep_mode_names[space->mode])};
    g_autofree char *lines = NULL;

    for (size_t i = 0; i < space->cell_count; i++) {
        strings_add(&preview.cells, space->cells[i].title);
        text_append(&lines, "job:   %s\n", space->cells[i].title);
    }
    for (size_t i = 0; i < space->fault_count; i++) {
        g_autofree char *text = spec_text(&space->faults[i]);

        strings_add(&preview.faults, text);
        text_append(&lines, "fault: %s\n", text);
    }
    if (options->json) {
        schema_print(stdout, &preview_schema, &preview);
    } else {
        text_print_safely(stdout, or_empty(lines));
    }
    schema_clear(&preview_schema, &preview);
    return 0;
}

static int run_and_report(const options_t *options, space_t *space, store_t *store,
                          outcome_t *outcome)
{
    bool has_end = options->trials || options->deadline || space->mode != MODE_RANDOM;
    sweep_limits_t limits = {
        .budget =
            start_deadline(options, options->budget || has_end ? options->budget : DEFAULT_BUDGET),
        .ends_first_pass = !options->budget && !has_end,
        .trials = options->trials,
        .lanes = options->parallel,
        .stops_at_first = options->first,
        .may_loop = !options->no_loop,
        .shrinks = !options->no_shrink,
        .tells_findings = true,
        .shows_progress = isatty(STDERR_FILENO)};
    executor_t executor = executor_create(&(session_options_t){.skips_gdb = options->no_gdb}, NULL);
    problem_t problem;

    sweep_run(space, store, &limits, &executor, outcome);

    g_autoptr(summary_t) summary = summarise(&(strings_t){&store->directory, 1}, outcome, &problem);
    if (!summary) {
        return complain(&problem, EXIT_UNTESTED);
    }
    if (options->json && !interrupted_by() && (*outcome->untested || *outcome->cut_short)) {
        fail(&problem, "%s", *outcome->untested ? outcome->untested : outcome->cut_short);
        complain(&problem, 0);
    }
    print_document(options, &(document_t){.sweep = summary});
    return unless_interrupted(answer_exit_code(summary->answer));
}

int command_sweep(const options_t *options)
{
    definition_t definition = define(options);
    g_autofree char *resumed = options->resume ? find_resumable(options, &definition) : NULL;
    space_t space = {0};
    store_t store = {.log = -1};
    outcome_t outcome = {.shows_points = options->points};
    problem_t problem;
    int code;

    g_autofree char *here = getcwd(NULL, 0);

    interrupts_catch();
    if (!options->dry_run) {
        workspace_recover(or_empty(here));
    }
    if (!check_usage(options, resumed != NULL, &problem) ||
        !choose_ignored(options, &outcome, &problem) ||
        !space_build(&definition, &space, &problem) ||
        !oracles_check(&space.cells->schedule, &problem) ||
        (resumed && !programs_are_unchanged(resumed, &problem)) ||
        (!options->dry_run && !space.cells->schedule.job && !input_keep(&problem))) {
        code = complain(&problem, EXIT_USAGE);
    } else if (options->dry_run) {
        code = print_space(options, &space);
    } else if (resumed ? store_reopen(&store, resumed, &problem)
                       : store_create(&store, options->out, &definition, &problem)) {
        if (options->resume && !resumed) {
            fprintf(stderr, "chaos: %s has no such sweep to resume, so it starts afresh\n",
                    options->out);
        }
        outcome.shows_points |= space.cells->schedule.job != NULL;
        code = run_and_report(options, &space, &store, &outcome);
    } else {
        code = complain(&problem, EXIT_UNTESTED);
    }
    store_close(&store);
    space_clear(&space);
    schema_clear(&outcome_schema, &outcome);
    schema_clear(&definition_schema, &definition);
    return code;
}
