/* chaos list. */
#include "runner/base/files.h"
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
        json_t *entry = add_object(list);

        put_text(entry, "name", fault->name);
        put_text(entry, "class", class_names[fault->class]);
        put_availability(entry, &points, given);
        put_text(entry, "help", fault->help);
        put_text(entry, "family", fault_family_title(i));
        put_text(entry, "points", fault->points);
        put_text(entry, "defaults", fault->defaults ? fault->defaults : "");
        put_text(entry, "job", fault->job);
        put_text(entry, "transport", transport_names[fault->transport]);
        put_array(entry, "parameters");
        for (spec_key_t key = KEY_TIMES + 1; key < KEY_COUNT; key++) {
            if (spec_takes(i, key)) {
                add_text(get(entry, "parameters"), spec_key_names[key]);
            }
        }
    }
}

static void list_points(json_t *list, const schedule_t *given)
{
    for (point_t point = 0; point < POINT_COUNT; point++) {
        point_set_t set = {{0}};
        json_t *entry = add_object(list);

        point_set_add(&set, point);
        put_text(entry, "name", point_table[point].name);
        put_availability(entry, &set, given);
        put_text(entry, "help", point_table[point].help);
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
        OWNED char *path = scenario_find(names.items[i], &problem);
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
    int width = 0;

    EACH (entry, list) {
        int length = (int)strlen(get_text(entry, "name"));
        width = length > width ? length : width;
    }
    EACH (entry, list) {
        printf("%-*s  ", width, get_text(entry, "name"));
        if (get(entry, "class")) {
            printf("%-9s  ", get_text(entry, "class"));
        }
        printf("%s%s\n", get(entry, "reason") ? "(unavailable) " : "", get_text(entry, "help"));
    }
}

int command_list(const options_t *options)
{
    static const char *const kinds[] = {"faults", "points", "jobs", "scenarios"};
    static void (*const listers[])(json_t *, const schedule_t *) = {list_faults, list_points,
                                                                    list_jobs, list_scenarios};
    OWNED_JSON *document = json_pack("{si}", "format", RESULT_FORMAT);
    problem_t problem;
    int kind = 0;

    if (options->operands.count && !parse_choice(options->operands.items[0], "list", kinds,
                                                 COUNT_OF(kinds), &kind, &problem)) {
        return complain(&problem, EXIT_USAGE);
    }
    listers[kind](put_array(document, kinds[kind]), &options->given);
    if (options->json) {
        json_print(stdout, document);
    } else {
        print_list(get(document, kinds[kind]));
    }
    return 0;
}
