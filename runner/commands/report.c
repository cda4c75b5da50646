/* chaos report. */
#include "runner/base/files.h"
#include "runner/commands/commands.h"
#include "runner/parse/values.h"
#include "runner/sweep/store.h"
#include "runner/sweep/summarise.h"

/* Adds the latest sweep in `found`, and the latest of each of its other shards. */
static void add_with_shards(const strings_t *found, strings_t *sweeps)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    sweep_header_t latest = {0};
    problem_t reported_later;

    schema_load(found->items[found->count - 1], SWEEP_FILE, &sweep_header_schema, &latest,
                &reported_later);
    for (size_t i = found->count; i-- > 0;) {
        sweep_header_t header = {0};
        bool is_sweep = schema_load(found->items[i], SWEEP_FILE, &sweep_header_schema, &header,
                                    &reported_later);

        if ((i + 1 == found->count ||
             (is_sweep && definitions_are_equal(&latest.definition, &header.definition, true))) &&
            g_hash_table_add(taken, GINT_TO_POINTER(header.definition.shard))) {
            strings_add_once(sweeps, found->items[i]);
        }
        schema_clear(&sweep_header_schema, &header);
    }
    schema_clear(&sweep_header_schema, &latest);
}

/* Sets one of the two. */
static bool open_document(const strings_t *paths, result_t **run, summary_t **sweep,
                          problem_t *problem)
{
    OWNED_STRINGS strings_t sweeps = {0};

    EACH (path, *paths) {
        OWNED_STRINGS strings_t found = store_search(*path);

        if (found.count == 0) {
            return fail(problem, "there is no finished run and no sweep in %s", *path);
        }
        if (found.count > 1 && !file_exists(found.items[found.count - 1], SWEEP_FILE)) {
            fprintf(stderr,
                    "chaos: the latest of %zu results in this folder is a single run; to report on "
                    "a sweep, name its own folder\n",
                    found.count);
        }
        if (file_exists(found.items[found.count - 1], SWEEP_FILE)) {
            add_with_shards(&found, &sweeps);
        } else if (paths->count == 1) {
            return (*run = result_load(found.items[found.count - 1], problem)) != NULL;
        } else {
            return fail(problem, "%s is a single run; only sweeps can be merged", *path);
        }
    }
    return (*sweep = summarise(&sweeps, NULL, problem)) != NULL;
}

static const report_format_t *choose_format(const options_t *options, problem_t *problem)
{
    g_autofree const char **names = g_new(const char *, report_format_count);
    const char *wanted = options->format ? options->format : options->json ? "json" : "text";
    int index;

    for (size_t i = 0; i < report_format_count; i++) {
        names[i] = report_formats[i].name;
    }
    return parse_choice(wanted, "format", names, report_format_count, &index, problem) &&
                   (!options->json || report_formats[index].is_json ||
                    fail(problem, "--json does not go with --format %s", names[index]))
               ? &report_formats[index]
               : NULL;
}

int command_report(const options_t *options)
{
    OWNED_STRINGS strings_t paths = {0};
    g_autoptr(result_t) run = NULL;
    g_autoptr(summary_t) sweep = NULL;
    problem_t problem;
    const report_format_t *format = choose_format(options, &problem);

    strings_add_all(&paths, &options->operands);
    if (paths.count == 0) {
        strings_add(&paths, options->out);
    }
    if (!format || !open_document(&paths, &run, &sweep, &problem)) {
        return complain(&problem, EXIT_USAGE);
    }
    g_assert(run || sweep);
    if (sweep) {
        sweep->shows_points |= options->points;
    }
    format->write(stdout, &(document_t){run, sweep});
    return !run                              ? answer_exit_code(sweep->answer)
           : run->verdict == VERDICT_RUNNING ? EXIT_UNTESTED
                                             : verdict_exit_code(run->verdict, UNSET);
}
