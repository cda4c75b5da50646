#include "runner/sweep/control.h"

#include "protocol/board.h"
#include "runner/launch/workdir.h"
#include "runner/report/report.h"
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
    entry.bug = verdict_is_bad(result->verdict);
    sweep_log(sweep, &entry);
    schema_clear(&trial_entry_schema, &entry);
}

static void refuse(sweep_t *sweep, const cell_t *cell, const result_t *failure, int runs)
{
    g_autofree char *report = report_summary(failure);
    char **why = &sweep->outcome->untested;

    if (cell->schedule.started_by && cell->seconds == 0) {
        strings_add_format(&sweep->outcome->doubts,
                           "%s was not swept, since it does not pass alone with no fault:\n%s",
                           cell->title, g_strchomp(report));
        return;
    }

    text_append(why, "%s does not pass with no fault", cell->title);
    if (runs > 1) {
        text_append(why, ", in %d runs", runs);
    }
    if (cell->seconds > 0) {
        text_append(why, ", though it did at first. It may trip over files that an earlier run "
                         "left: remove them, and sweep with --isolate");
    }
    text_append(why, ":\n%s", g_strchomp(report));
}

/* After a failure: runs it until its rate is known. Returns a run that passed, or else the sweep,
 * or this job of a suite, is over. */
static result_t *measure(sweep_t *sweep, size_t index, const result_t *failure)
{
    const cell_t *cell = &sweep->space->cells[index];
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
    if (!passed) {
        refuse(sweep, cell, failure, runs);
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
        strings_add_format(
            &sweep->outcome->notes,
            "trials ran one at a time, since %s %s; --isolate gives each a directory of its own",
            cell->title, why);
    }
    sweep->open_slots = 1;
}

void control_survey(sweep_t *sweep, size_t index)
{
    cell_t *cell = &sweep->space->cells[index];
    const char *shared = cell->schedule.isolate == true ? NULL : cell->schedule.directory;
    uint64_t before = shared ? workdir_fingerprint(shared) : 0;
    g_autoptr(result_t) first = run_control(sweep, index, 0);
    g_autoptr(result_t) passed = !first || first->verdict == VERDICT_PASS
                                     ? g_steal_pointer(&first)
                                     : measure(sweep, index, first);

    if (!passed) {
        return;
    }
    schema_copy(&coverage_schema, &cell->coverage, &passed->coverage);
    EACH (point, cell->coverage.points) {
        point_register(point->name);
    }
    cell->seconds = passed->seconds;
    if (cell->schedule.np != UNSET && passed->np > cell->schedule.np) {
        cell->schedule.processes = passed->np;
    }
    cell->writes_files = shared && workdir_fingerprint(shared) != before;
    log_control(sweep, index, passed);
    if (cell->writes_files) {
        run_one_at_a_time(sweep, cell, "writes files");
        g_free(control_again(sweep, index));
    }
    rounds_survey(sweep, index, passed);
}

char *control_again(sweep_t *sweep, size_t cell)
{
    g_autoptr(result_t) result = run_control(sweep, cell, 0);

    if (!result || result->verdict == VERDICT_PASS) {
        return NULL;
    }

    const finding_t *finding = finding_with(&sweep->findings, result->signature);
    if (!finding || !finding->control_failures) {
        result_free(measure(sweep, cell, result));
    }
    return g_strdup(result->signature);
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
