/* chaos list. */
#include "runner/base/files.h"
#include "runner/base/json.h"
#include "runner/commands/commands.h"
#include "runner/launch/builtin.h"
#include "runner/launch/planning.h"
#include "runner/parse/values.h"

#include <string.h>

static void put_availability(json_t *entry, const point_set_t *points, const schedule_t *given)
{
    const char *why = points_why_unavailable(points, given);

    put_bool(entry, "available", !why);
    if (why) {
        put_text(entry, "reason", why);
    }
}

static void list_faults(json_t *list, const schedule_t *given)
{
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);
        point_set_t points = point_set_matching(fault->points);
        OWNED_STRINGS strings_t parameters = {0};
        json_t *entry = add_object(list);

        put_text(entry, "name", fault->name);
        put_text(entry, "class", class_names[fault->class]);
        put_availability(entry, &points, given);
        put_text(entry, "help", fault->help);
        put_text(entry, "real", fault->real);
        put_text(entry, "family", fault_family_title(i));
        put_text(entry, "points", fault->points);
        put_text(entry, "defaults", fault->defaults ? fault->defaults : "");
        put_text(entry, "job", fault->job);
        put_text(entry, "transport", transport_names[fault->transport]);

        for (spec_key_t key = KEY_TIMES + 1; key < KEY_COUNT; key++) {
            if (spec_takes(i, key)) {
                strings_add(&parameters, spec_key_names[key]);
            }
        }
        put_strings(entry, "parameters", &parameters);
    }
}

static void list_points(json_t *list, const schedule_t *given)
{
    for (point_t point = 0; point < point_count(); point++) {
        point_set_t set = {{0}};
        json_t *entry = add_object(list);

        point_set_add(&set, point);
        put_text(entry, "name", point_info(point)->name);
        put_availability(entry, &set, given);
        put_text(entry, "help", point_info(point)->help);
    }
}

static void list_jobs(json_t *list, const schedule_t *given)
{
    (void)given;
    for (size_t i = 0; i < job_count; i++) {
        json_t *entry = add_object(list);
        put_text(entry, "name", job_table[i].name);
        put_text(entry, "help", job_table[i].help);
        put_int(entry, "np", job_table[i].default_np);
        put_bool(entry, "shows_bug", job_table[i].shows_bug);
    }
}

static void list_scenarios(json_t *list, const schedule_t *given)
{
    OWNED_STRINGS strings_t names = scenario_names();

    (void)given;
    for (size_t i = 0; i < names.count; i++) {
        OWNED_SCHEDULE schedule_t schedule;
        problem_t problem;
        g_autofree char *path = scenario_find(names.items[i], &problem);
        json_t *entry = add_object(list);

        schedule_init(&schedule);
        put_text(entry, "name", names.items[i]);
        put_text(entry, "help",
                 schedule_load(path, &schedule, &problem) ? schedule.about : problem.text);
        put_text(entry, "schedule", path);
    }
}

static void print_list(const json_t *list)
{
    size_t index, width = 0;
    json_t *entry;

    json_array_foreach(list, index, entry)
    {
        width = MAX(width, json_string_length(json_object_get(entry, "name")));
    }
    json_array_foreach(list, index, entry)
    {
        const char *name = "", *class = NULL, *reason = NULL, *help = NULL;

        json_unpack(entry, "{ss s?s s?s s?s}", "name", &name, "class", &class, "reason", &reason,
                    "help", &help);
        printf("%-*s  ", (int)width, name);
        if (class) {
            printf("%-9s  ", class);
        }
        printf("%s%s\n", reason ? "(unavailable) " : "", or_empty(help));
    }
}

int command_list(const options_t *options)
{
    static const char *const kinds[] = {"faults", "points", "jobs", "scenarios"};
    static void (*const listers[])(json_t *, const schedule_t *) = {list_faults, list_points,
                                                                    list_jobs, list_scenarios};
    OWNED_JSON *document = json_document();
    problem_t problem;
    int kind = 0;

    if (options->operands.count && !parse_choice(options->operands.items[0], "list", kinds,
                                                 G_N_ELEMENTS(kinds), &kind, &problem)) {
        return complain(&problem, EXIT_USAGE);
    }
    listers[kind](put_array(document, kinds[kind]), &options->given);
    if (options->json) {
        json_print(stdout, document);
    } else {
        print_list(put_array(document, kinds[kind]));
    }
    return 0;
}
