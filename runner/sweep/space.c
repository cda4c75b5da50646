#include "runner/sweep/space.h"

#include "protocol/board.h"
#include "runner/launch/builtin.h"
#include "runner/launch/planning.h"
#include "runner/launch/resolve.h"
#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

#define TRIAL_QUIET_PERIOD SECOND
#define FIRST_RUN_LIMIT    (120 * SECOND)

const char *const sweep_mode_names[MODE_COUNT] = {"random", "exhaustive", "matrix"};

static bool set_from(schedule_t *schedule, const char *name, const json_t *values, size_t index,
                     problem_t *problem)
{
    return json_array_size(values) == 0 ||
           schedule_set(schedule, name, text_at(values, index), problem) ||
           fail_within(problem, "--%s", name);
}

static size_t choices(const json_t *values)
{
    return json_array_size(values) ? json_array_size(values) : 1;
}

static json_t *expand_jobs(const json_t *names)
{
    json_t *jobs = has_text(names, "all") ? json_array() : json_deep_copy(names);
    for (size_t i = 0; has_text(names, "all") && i < job_count; i++) {
        if (!job_table[i].shows_bug) {
            add_text(jobs, job_table[i].name);
        }
    }
    return jobs;
}

/* In a sweep of several jobs, one that cannot take a rank count sits it out. */
static bool sits_out(const schedule_t *schedule, const json_t *jobs)
{
    problem_t reported_later;
    const job_t *job = schedule->job ? job_find(schedule->job, &reported_later) : NULL;
    return json_array_size(jobs) > 1 && job && job->max_np && schedule->np > job->max_np;
}

static bool add_cells(const json_t *definition, const schedule_t *base, space_t *space,
                      problem_t *problem)
{
    OWNED_JSON *jobs = expand_jobs(get(definition, "jobs"));
    const json_t *counts = get(definition, "np"), *transports = get(definition, "transports");

    for (size_t i = 0; i < choices(jobs) * choices(counts) * choices(transports); i++) {
        OWNED_SCHEDULE schedule_t schedule = schedule_copy(base);
        size_t rest = i / choices(transports);

        schedule.spec_count = 0;
        if (!set_from(&schedule, "transport", transports, i % choices(transports), problem) ||
            !set_from(&schedule, "np", counts, rest % choices(counts), problem) ||
            !set_from(&schedule, "job", jobs, rest / choices(counts), problem)) {
            return false;
        }
        if (sits_out(&schedule, jobs)) {
            continue;
        }
        if (!schedule_resolve(&schedule, problem)) {
            return false;
        }
        cell_t *cell = APPEND(space->cells, space->cell_count);
        cell->schedule = schedule_copy(&schedule);
        cell->title =
            text_format("%s, %d ranks, %s",
                        schedule.job ? schedule.job : text_base_name(schedule.argv.items[0]),
                        schedule.np, transport_names[schedule.transport]);
    }
    return space->cell_count > 0 || fail(problem, "none of these jobs takes these rank counts");
}

/* What was asked for by name must be able to run somewhere. */
static bool add_named_faults(const schedule_t *base, space_t *space, problem_t *problem)
{
    for (size_t i = 0; i < base->spec_count; i++) {
        bool fits = false;
        for (size_t j = 0; j < space->cell_count && !fits; j++) {
            OWNED_SCHEDULE schedule_t schedule = schedule_copy(&space->cells[j].schedule);
            fits = schedule_add(&schedule, &base->specs[i], problem) &&
                   schedule_resolve(&schedule, problem);
        }
        if (!fits) {
            return false;
        }
        *APPEND(space->faults, space->fault_count) = base->specs[i];
    }
    return true;
}

/* Whether the host has a device must not change the faults, and so the numbers
 * of the trials, of a sweep that does not use it. */
static bool is_available(const space_t *space, const fault_t *fault)
{
    point_set_t points = point_set_matching(fault->points);

    for (size_t i = 0; i < space->cell_count; i++) {
        const schedule_t *schedule = &space->cells[i].schedule;
        if (fault->transport != TRANSPORT_VERBS || schedule->transport == TRANSPORT_VERBS) {
            return !points_why_unavailable(&points, schedule);
        }
    }
    return false;
}

static bool add_class(const char *name, space_t *space, problem_t *problem)
{
    int class;

    if (!parse_choice(name, "class", class_names, CLASS_COUNT, &class, problem)) {
        return false;
    }
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);
        if ((int)fault->class == class && (!fault->by_hand || space->mode == MODE_MATRIX) &&
            is_available(space, fault)) {
            APPEND(space->faults, space->fault_count)->fault = i;
        }
    }
    return true;
}

bool space_build(const json_t *definition, space_t *space, problem_t *problem)
{
    OWNED_SCHEDULE schedule_t base;
    const char *text = get_text(definition, "schedule");
    const json_t *classes = get(definition, "classes");
    int mode;

    schedule_init(&base);
    *space = (space_t){.shard = (uint64_t)get_int(definition, "shard"),
                       .shard_count = (uint64_t)get_int(definition, "shards")};
    if (!parse_choice(get_text(definition, "mode"), "mode", sweep_mode_names, MODE_COUNT, &mode,
                      problem) ||
        !schedule_parse(text, strlen(text), "the sweep's schedule", &base, problem) ||
        !add_cells(definition, &base, space, problem) || !add_named_faults(&base, space, problem)) {
        return false;
    }
    space->mode = (sweep_mode_t)mode;
    space->seed = (uint64_t)space->cells[0].schedule.seed;
    for (size_t i = 0; i < json_array_size(classes); i++) {
        if (!add_class(text_at(classes, i), space, problem)) {
            return false;
        }
    }
    return space->shard_count > 0 || fail(problem, "the sweep's definition is damaged");
}

void space_clear(space_t *space)
{
    for (size_t i = 0; i < space->cell_count; i++) {
        schedule_clear(&space->cells[i].schedule);
        free(space->cells[i].title);
        json_decref(space->cells[i].coverage);
    }
    free(space->cells);
    free(space->faults);
}

static uint64_t hits_at(const cell_t *cell, point_t point)
{
    return (uint64_t)get_int(get(cell->coverage, "points"), point_table[point].name);
}

bool space_has(const space_t *space, size_t fault)
{
    for (size_t i = 0; i < space->fault_count; i++) {
        if (space->faults[i].fault == fault) {
            return true;
        }
    }
    return false;
}

point_set_t cell_reaches(const cell_t *cell, const spec_words_t *words)
{
    point_set_t reached = {{0}};
    problem_t does_not_fit;
    spec_t spec;

    if (spec_compile(words, cell->schedule.np, &spec, &does_not_fit)) {
        for (point_t point = 0; point < POINT_COUNT; point++) {
            /* A survey cannot see a libfiu point that nobody has named. */
            if (point_set_has(&spec.points, point) &&
                (hits_at(cell, point) || (point == POINT_FIU && spec_has(words, KEY_NAME)))) {
                point_set_add(&reached, point);
            }
        }
    }
    return reached;
}

uint64_t cell_hits(const cell_t *cell, const point_set_t *points)
{
    uint64_t hits = 0;
    for (point_t point = 0; point < POINT_COUNT; point++) {
        hits += point_set_has(points, point) ? hits_at(cell, point) : 0;
    }
    return hits ? hits : 1;
}

uint64_t cell_threads(const cell_t *cell)
{
    /* One of the slots counted is UCX's own thread's. */
    int64_t slots = get_int(cell->coverage, "threads");
    return slots > 1 ? (uint64_t)slots - 1 : 1;
}

void spec_narrow_to(spec_words_t *words, point_t point)
{
    const char *names = point_table[point].messages;
    bool acts_anywhere =
        strchr(fault_at(words->fault)->points, '*') == fault_at(words->fault)->points;

    if (*names && !acts_anywhere && !spec_has(words, KEY_POINT)) {
        spec_set(words, KEY_MSG, "%.*s", (int)strcspn(names, " "), names);
    } else {
        spec_set(words, KEY_POINT, "%s", point_table[point].name);
    }
}

bool spec_has_trigger(const spec_words_t *words)
{
    bool has_trigger = false;
    for (spec_key_t key = KEY_NTH; key <= KEY_TIMES; key++) {
        has_trigger = has_trigger || spec_has(words, key);
    }
    return has_trigger;
}

void schedule_limit_as_trial(schedule_t *schedule, double seconds)
{
    if (!schedule->hang_timeout) {
        schedule->hang_timeout = TRIAL_QUIET_PERIOD;
    }
    if (!schedule->timeout) {
        schedule->timeout =
            seconds > 0 ? 15 * SECOND + (uint64_t)(10 * seconds * SECOND) : FIRST_RUN_LIMIT;
    }
}
