#include "runner/sweep/space.h"

#include "protocol/board.h"
#include "runner/launch/builtin.h"
#include "runner/launch/launcher.h"
#include "runner/launch/line.h"
#include "runner/launch/planning.h"
#include "runner/launch/pretend.h"
#include "runner/launch/resolve.h"
#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

#define TRIAL_QUIET_PERIOD SECOND

enum { POLLS_PER_MESSAGE = 16, EXACT_HITS = 8, HOLD_SHARE = 16 };

const char *const sweep_mode_names[MODE_COUNT] = {"random", "exhaustive", "matrix"};

static bool set_from(schedule_t *schedule, const char *name, const strings_t *values, size_t index,
                     problem_t *problem)
{
    return values->count == 0 || schedule_set(schedule, name, values->items[index], problem) ||
           fail_within(problem, "--%s", name);
}

static size_t choices(const strings_t *values)
{
    return MAX(values->count, 1);
}

static strings_t expand_jobs(const strings_t *names)
{
    strings_t jobs = {0};

    if (!strings_has(names, "all")) {
        strings_add_all(&jobs, names);
    }
    for (size_t i = 0; strings_has(names, "all") && i < job_count; i++) {
        if (!job_table[i].shows_bug && !job_table[i].has_server && !job_table[i].needs_lanes) {
            strings_add(&jobs, job_table[i].name);
        }
    }
    return jobs;
}

/* In a sweep of several jobs, one that cannot take a rank count sits it out. */
static bool sits_out(const schedule_t *schedule, const strings_t *jobs)
{
    problem_t reported_later;
    const job_t *job = schedule->job ? job_find(schedule->job, &reported_later) : NULL;
    return jobs->count > 1 && job && job->max_np && schedule->np > job->max_np;
}

static char *title_of(const schedule_t *schedule)
{
    char *title = schedule_title(schedule);

    if (schedule->suite == true) {
        text_append(&title, ", a suite");
    } else if (launcher_of(schedule)->is_none) {
        text_append(&title, schedule->server ? ", with its server" : ", with no launcher");
    } else if (schedule->np != UNSET) {
        text_append(&title, ", %d rank%s", schedule->np, schedule->np == 1 ? "" : "s");
    }
    /* A listener's clients come over tcp, whichever transport was asked for. */
    text_append(&title, ", %s%s", transport_names[schedule->transport],
                schedule->transport == TRANSPORT_SHM &&
                        (schedule->server || schedule_leaves_host(schedule))
                    ? " and tcp"
                    : "");
    return title;
}

/* Takes over a resolved schedule with no fault. */
static void add_cell(space_t *space, schedule_t schedule)
{
    char *title = title_of(&schedule);
    size_t namesakes = 0;

    for (size_t i = 0; i < space->cell_count; i++) {
        namesakes += g_str_has_prefix(space->cells[i].title, title);
    }
    if (namesakes) {
        text_append(&title, " (%zu)", namesakes + 1);
    }
    *APPEND(space->cells, space->cell_count) = (cell_t){.schedule = schedule, .title = title};
}

static bool can_pretend(const schedule_t *plain, int hosts, problem_t *problem)
{
    OWNED_SCHEDULE schedule_t schedule = schedule_copy(plain);

    schedule.pretend_hosts = hosts;
    return schedule_resolve(&schedule, problem);
}

static bool add_cells(const definition_t *definition, const schedule_t *base, space_t *space,
                      problem_t *problem)
{
    OWNED_STRINGS strings_t expanded = expand_jobs(&definition->jobs);
    const strings_t *jobs = &expanded, *counts = &definition->np,
                    *transports = &definition->transports;

    for (size_t i = 0; i < choices(jobs) * choices(counts) * choices(transports); i++) {
        OWNED_SCHEDULE schedule_t schedule = schedule_control(base);
        size_t rest = i / choices(transports);

        schedule.pretend_hosts = UNSET; /* the control runs on one host */
        if (base->pretend_hosts > 1 && base->compare) {
            g_autofree char *own = g_regex_escape_string(g_get_host_name(), -1);

            strings_add_format(&schedule.masks, "\\b(" PRETEND_HOST_PREFIX "\\d+|%s)\\b", own);
        }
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
        if (base->pretend_hosts > 1 && !can_pretend(&schedule, base->pretend_hosts, problem)) {
            return false;
        }
        schedule.isolate = schedule.job ? schedule.isolate : true;
        add_cell(space, schedule_copy(&schedule));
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
        if ((fault->transport == TRANSPORT_TCP2 && schedule->transport != TRANSPORT_TCP2) ||
            (fault->action == ACTION_SILENCE && schedule_leaves_host(schedule))) {
            continue;
        }
        if (fault->transport != TRANSPORT_VERBS || schedule->transport == TRANSPORT_VERBS) {
            return !points_why_unavailable(&points, schedule);
        }
    }
    return false;
}

/* A job can recover only from a failure that passes. The audit shows what it does wrong meanwhile.
 */
static bool is_of_class(const space_t *space, const fault_t *fault, int class)
{
    return class != CLASS_FAILURE
               ? (int)fault->class == class
               : fault == fault_at(fault_find("audit_ucp")) ||
                     (space->cells->schedule.must_recover == true ? fault->passes
                                                                  : fault->class == CLASS_FAILURE);
}

static bool add_class(const char *name, space_t *space, problem_t *problem)
{
    int class;

    if (!parse_choice(name, "class", class_names, CLASS_COUNT, &class, problem)) {
        return false;
    }
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);

        if (fault->action == ACTION_SKIP) {
            continue; /* only the user knows which function */
        }
        if (is_of_class(space, fault, class) && (!fault->by_hand || space->mode == MODE_MATRIX) &&
            is_available(space, fault) && !space_has_bare(space, i)) {
            APPEND(space->faults, space->fault_count)->fault = i;
        }
    }
    return true;
}

bool space_build(const definition_t *definition, space_t *space, problem_t *problem)
{
    OWNED_SCHEDULE schedule_t base;
    const char *text = definition->schedule;
    int mode;

    schedule_init(&base);
    *space = (space_t){.shard = (uint64_t)definition->shard,
                       .shard_count = (uint64_t)definition->shards};
    if (!parse_choice(definition->mode, "mode", sweep_mode_names, MODE_COUNT, &mode, problem) ||
        !schedule_parse(text, strlen(text), "the sweep's schedule", &base, problem) ||
        !add_cells(definition, &base, space, problem) || !add_named_faults(&base, space, problem)) {
        return false;
    }
    space->mode = (sweep_mode_t)mode;
    space->named_count = space->fault_count;
    space->pretend_hosts = base.pretend_hosts;
    space->seed = (uint64_t)space->cells[0].schedule.seed;
    EACH (class, definition->classes) {
        if (!add_class(*class, space, problem)) {
            return false;
        }
    }
    return (definition->shard > 0 && definition->shard <= definition->shards) ||
           fail(problem, "the sweep's definition is damaged");
}

void space_clear(space_t *space)
{
    for (size_t i = 0; i < space->cell_count; i++) {
        schedule_clear(&space->cells[i].schedule);
        free(space->cells[i].title);
        result_free(space->cells[i].control);
        schema_clear(&coverage_schema, &space->cells[i].coverage);
    }
    free(space->cells);
    free(space->faults);
}

static uint64_t hits_at(const cell_t *cell, point_t point)
{
    return (uint64_t)count_of(&cell->coverage.points, point_info(point)->name);
}

bool space_loops(const space_t *space, const schedule_t *schedule)
{
    g_autofree char *title = schedule_title(schedule);
    bool loops = !schedule->started_by;

    for (const cell_t *cell = space->cells; cell < space->cells + space->cell_count; cell++) {
        g_autofree char *own = schedule_title(&cell->schedule);

        loops = loops && (cell->loops || strcmp(own, title) != 0);
    }
    return loops;
}

bool space_varies_ranks(const space_t *space, const cell_t *cell)
{
    bool varies = false;

    for (size_t i = 0; i < space->cell_count; i++) {
        varies = varies || space->cells[i].schedule.np != cell->schedule.np;
    }
    return varies && !cell->schedule.job;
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

bool space_has_bare(const space_t *space, size_t fault)
{
    spec_words_t bare = {.fault = fault};

    for (size_t i = 0; i < space->fault_count; i++) {
        if (memcmp(&space->faults[i], &bare, sizeof(bare)) == 0) {
            return true;
        }
    }
    return false;
}

/* Traps are too slow for a survey, which so cannot say that it misses such a point. */
static bool is_trapped(const cell_t *cell, point_t point)
{
    point_set_t only = {{0}};

    point_set_add(&only, point);
    return point_info(point)->flags & POINT_TRAPPED && cell->schedule.ucx == UCX_SYSTEM &&
           cell->coverage.points.count && !points_why_unavailable(&only, &cell->schedule);
}

point_set_t cell_reaches(const cell_t *cell, const spec_words_t *words)
{
    point_set_t reached = {{0}};
    problem_t does_not_fit;
    spec_t spec;

    if (spec_compile(words, schedule_ranks(&cell->schedule), &spec, &does_not_fit)) {
        for (point_t point = 0; point < point_count(); point++) {
            /* A survey cannot see a place, or a libfiu point, that nobody has named. */
            if (point_set_has(&spec.points, point) &&
                (hits_at(cell, point) || point_place(point) || is_trapped(cell, point) ||
                 (point == POINT_FIU && spec_has(words, KEY_NAME)))) {
                point_set_add(&reached, point);
            }
        }
    }
    return reached;
}

/* A large count varies a little from run to run. */
static uint64_t rounded(uint64_t hits)
{
    return hits <= EXACT_HITS ? hits : UINT64_C(1) << (g_bit_storage(hits) - 1);
}

uint64_t cell_hits(const cell_t *cell, const point_set_t *points)
{
    uint64_t hits = 0, messages = 1;

    for (message_t message = 0; message < MESSAGE_COUNT; message++) {
        bool is_steady = message != MESSAGE_WIREUP && !message_may_be_spin(message);

        messages += is_steady ? hits_at(cell, point_of_send(message)) : 0;
    }
    for (point_t point = 0; point < point_count(); point++) {
        if (point_set_has(points, point)) {
            hits += point_is_polled(point) ? messages * POLLS_PER_MESSAGE
                    : point_info(point)->flags & POINT_RACY || point_place(point)
                        ? messages
                        : hits_at(cell, point);
        }
    }
    return MAX(rounded(hits), 1);
}

uint64_t cell_hits_of_rank(const cell_t *cell, int32_t rank, const char *point)
{
    return (size_t)rank < cell->coverage.ranks.count
               ? rounded((uint64_t)count_of(&cell->coverage.ranks.items[rank].points, point))
               : 0;
}

void spec_narrow_to(spec_words_t *words, point_t point)
{
    const char *names = point_info(point)->messages;
    bool acts_anywhere =
        strchr(fault_at(words->fault)->points, '*') == fault_at(words->fault)->points;

    if (point_place(point)) {
        spec_set(words, KEY_AT, "%s", point_place(point));
    } else if (*names && !acts_anywhere && !spec_has(words, KEY_POINT)) {
        spec_set(words, KEY_MSG, "%.*s", (int)strcspn(names, " "), names);
    } else {
        spec_set(words, KEY_POINT, "%s", point_info(point)->name);
    }
}

void schedule_limit_as_trial(schedule_t *schedule, double seconds)
{
    if (!schedule->hang_timeout) {
        schedule->hang_timeout = TRIAL_QUIET_PERIOD;
    }
    if (!schedule->timeout && seconds > 0) {
        schedule->timeout = 15 * SECOND + (uint64_t)(10 * seconds * SECOND);
        /* Where the other ranks never fall quiet, holds last a share of their limit. */
        for (size_t i = 0; i < schedule->spec_count; i++) {
            const spec_words_t *words = &schedule->specs[i];

            uint64_t count = spec_has(words, KEY_NTH)     ? words->values[KEY_NTH]->list.count
                             : spec_has(words, KEY_TIMES) ? words->values[KEY_TIMES]->number
                                                          : 0;

            if ((spec_has(words, KEY_SITE) || fault_at(words->fault)->passes) &&
                spec_duration(words) != FOREVER) {
                schedule->timeout +=
                    count * spec_duration(words) / (spec_has(words, KEY_UNTIL) ? HOLD_SHARE : 1);
            }
        }
    }
}
