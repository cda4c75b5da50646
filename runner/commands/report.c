/* chaos report. */
#include "runner/report/report.h"

#include "runner/base/files.h"
#include "runner/commands/commands.h"
#include "runner/parse/values.h"
#include "runner/sweep/store.h"

static json_t *definition_of(const char *directory)
{
    problem_t reported_later;
    OWNED_JSON *header = json_open(directory, SWEEP_FILE, &reported_later);
    return json_incref(get(header, "definition"));
}

/* Adds the latest sweep in `found`, and the latest of each of its other shards. */
static void add_with_shards(const strings_t *found, strings_t *sweeps)
{
    OWNED_JSON *latest = definition_of(found->items[found->count - 1]);
    OWNED_JSON *taken = json_object();

    for (size_t i = found->count; i-- > 0;) {
        OWNED_JSON *definition = definition_of(found->items[i]);
        OWNED char *shard = text_format("%d", (int)get_int(definition, "shard"));
        if (definition) {
            json_object_set(definition, "shard", get(latest, "shard"));
        }
        if ((i + 1 == found->count || (definition && json_equal(definition, latest))) &&
            !get(taken, shard) && !strings_has(sweeps, found->items[i])) {
            put_bool(taken, shard, true);
            strings_add(sweeps, found->items[i]);
        }
    }
}

/* The directory may have been moved since the result was written. */
static json_t *open_run(const char *directory, problem_t *problem)
{
    json_t *result = json_open(directory, RESULT_FILE, problem);
    OWNED char *schedule = text_format("%s/" SCHEDULE_FILE, directory);

    if (result) {
        put_text(result, "dir", directory);
        if (file_exists(directory, SCHEDULE_FILE)) {
            put_text(result, "schedule", schedule);
        }
    }
    return result;
}

static json_t *open_document(const strings_t *paths, problem_t *problem)
{
    OWNED_STRINGS strings_t sweeps = {0};

    for (size_t i = 0; i < paths->count; i++) {
        OWNED_STRINGS strings_t found = store_search(paths->items[i]);
        if (found.count == 0) {
            fail(problem, "there is no finished run and no sweep in %s", paths->items[i]);
            return NULL;
        }
        if (file_exists(found.items[found.count - 1], SWEEP_FILE)) {
            add_with_shards(&found, &sweeps);
        } else if (paths->count == 1) {
            return open_run(found.items[found.count - 1], problem);
        } else {
            fail(problem, "%s is a single run; only sweeps can be merged", paths->items[i]);
            return NULL;
        }
    }
    return store_summarise(&sweeps, problem);
}

int command_report(const options_t *options)
{
    OWNED_STRINGS strings_t paths = {0};
    problem_t problem;
    int format = options->json;

    strings_add_all(&paths, &options->operands);
    if (paths.count == 0) {
        strings_add(&paths, options->out);
    }
    if (options->format && !parse_choice(options->format, "format", report_format_names,
                                         REPORT_FORMAT_COUNT, &format, &problem)) {
        return complain(&problem, EXIT_USAGE);
    }
    if (options->json && report_writers[format] != json_print &&
        report_writers[format] != report_trace) {
        fail(&problem, "--json does not go with --format %s", report_format_names[format]);
        return complain(&problem, EXIT_USAGE);
    }
    OWNED_JSON *document = open_document(&paths, &problem);
    if (!document) {
        return complain(&problem, EXIT_USAGE);
    }
    report_writers[format](stdout, document);
    return 0;
}
