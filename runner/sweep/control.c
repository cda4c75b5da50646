#include "runner/sweep/control.h"

#include "protocol/board.h"
#include "runner/launch/launcher.h"
#include "runner/launch/libraries.h"
#include "runner/report/report.h"
#include "runner/sweep/programs.h"
#include "runner/sweep/rounds.h"

#include <string.h>

#define TIME_TO_RATE (10 * SECOND)
#define TIME_TO_PASS (30 * SECOND)

enum { MOST_RUNS = 20, FEWEST_RUNS = 3, SIDE_BY_SIDE_ROUNDS = 3 };

static schedule_t control_of(const cell_t *cell)
{
    schedule_t schedule = schedule_copy(&cell->schedule);

    if (cell->seconds > 0) {
        schedule_limit_as_trial(&schedule, cell->seconds);
    }
    return schedule;
}

static result_t *run_control(sweep_t *sweep, size_t cell, int64_t loop)
{
    OWNED_SCHEDULE schedule_t schedule = control_of(&sweep->space->cells[cell]);

    return sweep_run_alone(sweep, &(request_t){.schedule = &schedule, .loop = loop});
}

static void log_control(sweep_t *sweep, size_t cell, const result_t *result)
{
    trial_entry_t entry = sweep_entry(sweep, cell, result);

    entry.control = true;
    entry.bug = verdict_is_bad(result->verdict) && !sweep->space->cells[cell].fails_anyway;
    sweep_log(sweep, &entry);
    schema_clear(&trial_entry_schema, &entry);
}

static void refuse(sweep_t *sweep, const cell_t *cell, const result_t *failure, int runs)
{
    g_autofree char *report = report_summary(failure);
    char **why = &sweep->outcome->untested;

    text_append(why, "%s does not pass with no fault", cell->title);
    if (runs > 1) {
        text_append(why, ", in %d runs", runs);
    }
    if (cell->seconds > 0) {
        text_append(why, ", though it did at first. Something that an earlier run has left may "
                         "be in its way, such as a port or a record in a database");
    }
    text_append(why, ":\n%s", g_strchomp(report));
}

/* It ends with an error or an assertion. A hang or another crash at this count is a finding. */
static void list_refusal(sweep_t *sweep, const cell_t *cell, const result_t *failure)
{
    g_autofree char *words = g_strchomp(g_strdup(failure->output));
    const char *last = strrchr(words, '\n');

    strings_add_format(failure->verdict == VERDICT_TIMEOUT ? &sweep->outcome->doubts
                                                           : &sweep->outcome->notes,
                       "%s was left out, since it fails with no fault: %s%s%.200s", cell->title,
                       *failure->signature ? failure->signature : failure->explanation,
                       *words ? "; it said: " : "", last ? last + 1 : words);
}

static bool has_passing_job(const result_t *suite)
{
    bool has = false;

    EACH (job, suite->jobs) {
        has = has || job->verdict == VERDICT_PASS;
    }
    return has && verdict_is_bad(suite->verdict);
}

/* After a failure: runs it until its rate is known. Returns a run that passed, or else the sweep,
 * is over, unless a suite has jobs left that pass. */
static result_t *measure(sweep_t *sweep, size_t index, const result_t *failure)
{
    cell_t *cell = &sweep->space->cells[index];
    uint64_t started = clock_now();
    result_t *passed = NULL;
    int32_t runs = 1, failures = 1;

    while (failure->verdict != VERDICT_UNTESTED && runs < MOST_RUNS &&
           ((runs < FEWEST_RUNS && failure->verdict != VERDICT_TIMEOUT) ||
            clock_now() - started < (passed ? TIME_TO_RATE : TIME_TO_PASS))) {
        g_autoptr(result_t) result = run_control(sweep, index, 0);

        if (!result) {
            break;
        }
        runs++;
        failures += strcmp(result->signature, failure->signature) == 0;
        passed = !passed && result->verdict == VERDICT_PASS ? g_steal_pointer(&result) : passed;
        if (failure->verdict == VERDICT_TIMEOUT && !passed) {
            break;
        }
    }
    if (!passed && has_passing_job(failure)) {
        cell->fails_anyway = true;
        strings_add_format(&sweep->outcome->doubts, SUITE_FAILS_ANYWAY "%s", failure->signature);
        return result_copy(failure);
    }
    if (!passed && (cell->seconds > 0 || !space_varies_ranks(sweep->space, cell))) {
        refuse(sweep, cell, failure, runs);
        return NULL;
    }
    cell->is_refused = !passed;
    if (!passed && failure->verdict != VERDICT_HANG && failure->verdict != VERDICT_CORRUPT &&
        (failure->verdict != VERDICT_CRASH || failure->aborted)) {
        list_refusal(sweep, cell, failure);
        return NULL;
    }
    sweep_add_finding(sweep,
                      (finding_t){.runs = runs,
                                  .reproduced = failures,
                                  .control_runs = runs,
                                  .control_failures = failures,
                                  .refined = true},
                      &cell->schedule, failure);
    log_control(sweep, index, failure);
    return passed;
}

static void run_one_at_a_time(sweep_t *sweep, const cell_t *cell, const char *why)
{
    if (sweep->open_slots > 1) {
        strings_add_format(&sweep->outcome->notes, "trials ran one at a time, since %s %s",
                           cell->title, why);
    }
    sweep->open_slots = 1;
}

/* Files have changed that the journal knows nothing of. Another program may have done that, so it
 * matters only if the job now behaves otherwise. */
static void look_for_leftovers(sweep_t *sweep, size_t index, const result_t *first)
{
    g_autoptr(result_t) second = run_control(sweep, index, 0);

    if (second && (second->verdict != first->verdict || !rounds_make_same_calls(first, second) ||
                   second->residue.output != first->residue.output)) {
        text_append(&sweep->outcome->untested,
                    "%s behaves otherwise in its second run, and these files changed in its first "
                    "by no call that chaos can undo:%s",
                    sweep->space->cells[index].title, first->unseen_changes);
    }
}

static void note_programs(sweep_t *sweep, const cell_t *cell, const result_t *control)
{
    OWNED_STRINGS strings_t paths = libraries_and_files(&cell->schedule);
    problem_t problem;

    strings_add_all(&paths, &control->programs);
    if (!programs_add(sweep->store->directory, &paths, &problem)) {
        sweep_cut_short(sweep, "%s", problem.text);
    }
}

static void learn(cell_t *cell, const result_t *control)
{
    schema_copy(&coverage_schema, &cell->coverage, &control->coverage);
    EACH (point, cell->coverage.points) {
        point_register(point->name);
    }
    cell->seconds = control->seconds;
    if ((cell->schedule.np != UNSET || cell->schedule.suite == true) &&
        control->np > cell->schedule.np) {
        cell->schedule.processes = control->np;
    }
    if (strcmp(control->ucx, ucx_mode_names[UCX_SYSTEM]) == 0) {
        cell->schedule.ucx = UCX_SYSTEM;
    }
}

void control_survey(sweep_t *sweep, size_t index)
{
    cell_t *cell = &sweep->space->cells[index];
    g_autoptr(result_t) first = run_control(sweep, index, 0);
    g_autoptr(result_t) passed = !first || sweep_is_over(sweep)   ? NULL
                                 : first->verdict == VERDICT_PASS ? result_copy(first)
                                                                  : measure(sweep, index, first);

    if (!passed) {
        return;
    }
    learn(cell, passed);
    log_control(sweep, index, passed);
    note_programs(sweep, cell, passed);
    EACH (note, passed->notes) {
        strings_add_once(&sweep->outcome->notes, *note);
    }
    if (sweep->space->pretend_hosts == UNSET && !cell->schedule.job && cell->schedule.np > 1 &&
        launcher_of(&cell->schedule)->belongs_to_mpi && !schedule_leaves_host(&cell->schedule) &&
        count_of(&cell->coverage.points, point_info(POINT_HOST_QUERY)->name)) {
        strings_add_once(&sweep->outcome->notes, "the job asks about its host, or shares a file "
                                                 "that only one host has: try --pretend-hosts 2");
    }
    if (*passed->written) {
        run_one_at_a_time(sweep, cell, "writes files");
    }
    if (*first->unseen_changes) {
        look_for_leftovers(sweep, index, first);
    }
    if (passed->coverage.lacks_sites) {
        strings_add_format(
            &sweep->outcome->doubts,
            "not all call sites of %s are known: a rank had no room to note them in %s",
            cell->title, sweep->store->directory);
    }
    cell->control = g_steal_pointer(&passed);
}

char *control_again(sweep_t *sweep, size_t cell)
{
    g_autoptr(result_t) result =
        sweep->space->cells[cell].fails_anyway ? NULL : run_control(sweep, cell, 0);

    if (!result || result->verdict == VERDICT_PASS) {
        return NULL;
    }

    const finding_t *finding = finding_with(&sweep->findings, result->signature);
    if (!finding || !finding->control_failures) {
        result_free(measure(sweep, cell, result));
    }
    return g_strdup(result->signature);
}

bool control_shows(sweep_t *sweep, size_t cell, const char *signature)
{
    uint64_t deadline = clock_after(TIME_TO_RATE);

    for (int run = 0;
         run < MOST_RUNS && (run == 0 || clock_now() < deadline) && !sweep_is_over(sweep); run++) {
        g_autofree char *own = control_again(sweep, cell);

        if (g_strcmp0(own, signature) == 0) {
            return true;
        }
    }
    return false;
}

bool control_collides(sweep_t *sweep, size_t index)
{
    const cell_t *cell = &sweep->space->cells[index];
    OWNED_SCHEDULE schedule_t schedule = control_of(cell);
    bool collides = false;

    sweep_drain(sweep);
    for (int round = 0; round < SIDE_BY_SIDE_ROUNDS && !collides && !sweep_is_over(sweep);
         round++) {
        for (size_t i = 0; i < sweep->slot_count; i++) {
            lane_send(&sweep->slots[i].lane, &(request_t){.schedule = &schedule});
        }
        for (size_t i = 0; i < sweep->slot_count; i++) {
            g_autoptr(result_t) result = sweep_receive(sweep, &sweep->slots[i]);

            collides = collides || (result && verdict_is_bad(result->verdict) &&
                                    !finding_with(&sweep->findings, result->signature));
        }
    }
    if (collides) {
        run_one_at_a_time(sweep, cell, "fails beside another run of itself");
    }
    return collides;
}
