#include "runner/sweep/sweep.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/launch/launcher.h"
#include "runner/report/report.h"
#include "runner/sweep/findings.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* A trial that began within the budget may run over it by this much. */
#define OVERTIME          (2 * SECOND)
#define LEAST_SHRINK_TIME (30 * SECOND)

enum { MOST_LANES = 256, MOST_CONFIRMATIONS = 4, BAR_WIDTH = 24 };

typedef struct {
    space_t *space;
    store_t *store;
    const sweep_limits_t *limits;
    search_t *search;
    lane_t *lanes;
    size_t lane_count;
    uint64_t started, trials_begun, trials_done;
    double earlier_seconds;
    json_t *known;  /* signatures of findings, and of trials that led to one */
    json_t *tried;  /* how often each other signature has been followed up */
    json_t *logged; /* the points that the log already names */
    size_t finding_count;
} sweep_t;

static size_t count_lanes(const sweep_t *sweep)
{
    int largest = 1;
    for (size_t i = 0; i < sweep->space->cell_count; i++) {
        int np = sweep->space->cells[i].schedule.np;
        largest = np == UNSET ? INT32_MAX : np > largest ? np : largest;
    }
    size_t lanes =
        sweep->limits->lanes ? sweep->limits->lanes : process_cores() / (unsigned)largest;
    return lanes < 1 ? 1 : lanes > MOST_LANES ? MOST_LANES : lanes;
}

static void add_unlogged(sweep_t *sweep, json_t *entry, const char *key, json_t *points)
{
    const char *name;
    json_t *unused;

    json_object_foreach (points, name, unused) {
        if (!get(put_object(sweep->logged, key), name)) {
            put_bool(get(sweep->logged, key), name, true);
            add_text(put_array(entry, key), name);
        }
    }
}

static json_t *entry_for(sweep_t *sweep, const trial_t *trial, const json_t *result)
{
    static const char *const kept[] = {"verdict", "bug",  "signature", "fired",
                                       "seconds", "seed", "looped"};
    json_t *entry = json_pack("{si}", "format", RESULT_FORMAT);

    put_int(entry, "index", (int64_t)trial->index);
    put_text(entry, "cell", sweep->space->cells[trial->cell].title);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        json_object_set(entry, kept[i], get(result, kept[i]));
    }
    EACH (fault, get(result, "faults")) {
        json_array_append_new(
            put_array(entry, "faults"),
            json_pack("{sOsO}", "spec", get(fault, "spec"), "fired", get(fault, "fired")));
    }
    add_unlogged(sweep, entry, "reached", get(get(result, "coverage"), "points"));
    add_unlogged(sweep, entry, "fired_at", get(get(result, "coverage"), "fired"));
    return entry;
}

static bool log_entry(sweep_t *sweep, json_t *entry, problem_t *problem)
{
    put_real(entry, "at", sweep->earlier_seconds + (double)(clock_now() - sweep->started) / SECOND);
    return store_append(sweep->store, entry, problem);
}

static void recall(const json_t *entry, void *context)
{
    sweep_t *sweep = context;

    if (get_real(entry, "at") > sweep->earlier_seconds) {
        sweep->earlier_seconds = get_real(entry, "at");
    }
    if (sweep->search && !get_bool(entry, "control")) {
        search_learn(sweep->search, entry, NULL, NULL);
        sweep->trials_begun = ++sweep->trials_done;
    }
}

static sweep_end_t run_control(sweep_t *sweep, size_t index, problem_t *problem)
{
    cell_t *cell = &sweep->space->cells[index];
    lane_t *lane = &sweep->lanes[0];

    lane_submit(
        lane,
        (trial_t){.cell = index, .schedule = schedule_copy(&cell->schedule), .needs_launch = true},
        NULL, true);
    /* A signal to the sweep alone must not wait for a long job. */
    while (!interrupted_by() &&
           poll(&(struct pollfd){.fd = fileno(lane->results), .events = POLLIN}, 1, 200) <= 0) {
    }
    OWNED_JSON *result = interrupted_by() ? NULL : lane_collect(lane);
    if (verdict_of(result) != VERDICT_PASS) {
        OWNED char *report = result ? report_summary(result) : text_copy("its run was cut short");
        fail(problem, "%s does not pass with no fault:\n%s", cell->title, report);
        return SWEEP_CONTROL_FAILED;
    }
    cell->coverage = json_incref(get(result, "coverage"));
    cell->loops = get_bool(result, "uses_loop") && !schedule_leaves_host(&cell->schedule);
    cell->seconds = get_real(result, "seconds");
    OWNED_JSON *entry = entry_for(sweep, &lane->trial, result);
    put_bool(entry, "control", true);
    return log_entry(sweep, entry, problem) ? SWEEP_DONE : SWEEP_BROKE;
}

/* The trial's schedule, without the sweep's own short time limits. */
static schedule_t as_saved(const sweep_t *sweep, const trial_t *trial)
{
    const schedule_t *plain = &sweep->space->cells[trial->cell].schedule;
    schedule_t schedule = schedule_copy(&trial->schedule);

    schedule.hang_timeout = plain->hang_timeout;
    schedule.timeout = plain->timeout;
    return schedule;
}

static void save_excused(sweep_t *sweep, const schedule_t *schedule, json_t *entry)
{
    OWNED char *folder = text_format("%s/excused", sweep->store->directory);
    OWNED char *name = text_format("excused/%" PRId64 ".chaos", get_int(entry, "index"));
    OWNED char *path = text_format("%s/%s", sweep->store->directory, name);
    problem_t full_disk;

    if (directory_make(folder, &full_disk) && schedule_save(path, schedule, &full_disk)) {
        put_text(entry, "schedule", name);
    }
}

static void follow_up(sweep_t *sweep, lane_t *lane, json_t *entry)
{
    OWNED_SCHEDULE schedule_t schedule = as_saved(sweep, &lane->trial);
    OWNED char *signature = text_copy(get_text(entry, "signature"));
    OWNED char *key = text_format("%d %s", get_bool(entry, "bug"), signature);
    int64_t tries = get_int(sweep->tried, key);

    put_int(sweep->tried, key, tries + 1);
    /* A rare one is followed up now and then, as later trials may show it better. */
    if (get_bool(entry, "bug") && !get(sweep->known, signature) &&
        (tries < MOST_CONFIRMATIONS || (tries & (tries - 1)) == 0)) {
        OWNED char *confirmed = finding_confirm(lane, sweep->store->directory, &schedule,
                                                sweep->known, sweep->limits->skips_gdb);
        if (confirmed) {
            sweep->finding_count += !get(sweep->known, confirmed);
            put_text(sweep->known, confirmed, confirmed);
            put_text(sweep->known, signature, confirmed);
        }
    }
    if (get_bool(entry, "bug") && get(sweep->known, signature)) {
        put_text(entry, "signature", get_text(sweep->known, signature));
    } else if (tries == 0) {
        save_excused(sweep, &schedule, entry);
    }
}

static bool take_result(sweep_t *sweep, lane_t *lane, problem_t *problem)
{
    OWNED_JSON *result = lane_collect(lane);

    if (interrupted_by()) {
        return true;
    }
    if (!result || get_bool(result, "could_not_start")) {
        return fail(problem, "%s",
                    result ? get_text(result, "explanation") : "a process of the sweep was killed");
    }
    OWNED_JSON *entry = entry_for(sweep, &lane->trial, result);
    search_learn(sweep->search, entry, &lane->trial, result);
    if (verdict_is_bad(verdict_of(result))) {
        follow_up(sweep, lane, entry);
    }
    sweep->trials_done++;
    return log_entry(sweep, entry, problem);
}

static bool may_begin(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;
    return (!limits->budget || clock_now() - sweep->started < limits->budget) &&
           (!limits->trials || sweep->trials_begun < limits->trials);
}

static void begin_trial(sweep_t *sweep, lane_t *lane)
{
    trial_t trial;

    if (may_begin(sweep) && search_next(sweep->search, &trial)) {
        schedule_limit_as_trial(&trial.schedule, sweep->space->cells[trial.cell].seconds);
        sweep->trials_begun++;
        lane_submit(lane, trial, NULL, true);
    }
}

static void show_progress(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;
    uint64_t elapsed = clock_now() - sweep->started;
    uint64_t by_time = limits->budget ? elapsed / (limits->budget / BAR_WIDTH + 1) : 0;
    uint64_t by_count = limits->trials ? sweep->trials_done * BAR_WIDTH / limits->trials : 0;
    char bar[BAR_WIDTH + 1] = "";

    for (uint64_t i = 0; i < BAR_WIDTH; i++) {
        bar[i] = i < by_time || i < by_count ? '#' : '-';
    }
    fprintf(stderr, "\r\033[K[%s] %.0f s, %" PRIu64 " trials, %zu findings", bar,
            (double)elapsed / SECOND, sweep->trials_done, sweep->finding_count);
}

static bool run_trials(sweep_t *sweep, problem_t *problem)
{
    const sweep_limits_t *limits = sweep->limits;
    struct pollfd events[MOST_LANES];

    while (!interrupted_by() && !(limits->stops_at_first && sweep->finding_count) &&
           (!limits->budget || clock_now() - sweep->started < limits->budget + OVERTIME)) {
        size_t busy = 0;
        for (size_t i = 0; i < sweep->lane_count; i++) {
            if (!sweep->lanes[i].is_busy) {
                begin_trial(sweep, &sweep->lanes[i]);
            }
            busy += sweep->lanes[i].is_busy;
            events[i] = (struct pollfd){
                .fd = sweep->lanes[i].is_busy ? fileno(sweep->lanes[i].results) : -1,
                .events = POLLIN};
        }
        if (busy == 0) {
            break;
        }
        bool has_news = poll(events, sweep->lane_count, 200) > 0;
        for (size_t i = 0; has_news && i < sweep->lane_count; i++) {
            if (events[i].revents && !take_result(sweep, &sweep->lanes[i], problem)) {
                return false;
            }
        }
        if (limits->shows_progress) {
            show_progress(sweep);
        }
    }
    return true;
}

static sweep_end_t explore(sweep_t *sweep, problem_t *problem)
{
    OWNED_JSON *findings = store_findings(sweep->store->directory);

    EACH (finding, findings) {
        put_text(sweep->known, get_text(finding, "signature"), get_text(finding, "signature"));
        sweep->finding_count++;
    }
    store_read_trials(sweep->store->directory, recall, sweep);
    for (size_t i = 0; i < sweep->lane_count; i++) {
        OWNED char *scratch = text_format("%s/scratch/%zu", sweep->store->directory, i);
        if (!lane_start(&sweep->lanes[i], scratch, sweep->lane_count, problem)) {
            return SWEEP_BROKE;
        }
    }
    for (size_t i = 0; i < sweep->space->cell_count; i++) {
        sweep_end_t end = run_control(sweep, i, problem);
        if (end != SWEEP_DONE) {
            return end;
        }
    }
    sweep->search = search_create(sweep->space, sweep->limits->may_loop);
    double earlier = sweep->earlier_seconds;
    store_read_trials(sweep->store->directory, recall, sweep);
    sweep->earlier_seconds = earlier;
    return run_trials(sweep, problem) ? SWEEP_DONE : SWEEP_BROKE;
}

static shrink_manner_t manner_of_shrinking(const space_t *space, const sweep_limits_t *limits)
{
    if (!limits->shrinks) {
        return SHRINK_NOT;
    }
    return space_has(space, fault_find("backpressure")) ? SHRINK_FREELY : SHRINK_SAME_FAULTS;
}

sweep_end_t sweep_run(space_t *space, store_t *store, const sweep_limits_t *limits,
                      problem_t *problem)
{
    OWNED_JSON *sets = json_object();
    OWNED char *scratch = text_format("%s/scratch", store->directory);
    sweep_t sweep = {.space = space,
                     .store = store,
                     .limits = limits,
                     .started = clock_now(),
                     .known = put_object(sets, "known"),
                     .tried = put_object(sets, "tried"),
                     .logged = put_object(sets, "logged")};

    sweep.lane_count = count_lanes(&sweep);
    sweep.lanes = zeroed(sweep.lane_count, sizeof(lane_t));
    directory_remove(scratch);
    sweep_end_t end = explore(&sweep, problem);
    for (size_t i = 0; i < sweep.lane_count; i++) {
        lane_stop(&sweep.lanes[i]);
    }
    free(sweep.lanes);
    search_destroy(sweep.search);
    directory_remove(scratch);
    if (limits->shows_progress) {
        fputs(sweep.finding_count ? "\r\033[Kshrinking the findings..." : "\r\033[K", stderr);
    }
    if (end == SWEEP_DONE) {
        findings_refine(store->directory,
                        limits->budget > LEAST_SHRINK_TIME ? limits->budget : LEAST_SHRINK_TIME,
                        manner_of_shrinking(space, limits), limits->skips_gdb);
    }
    if (limits->shows_progress) {
        fputs("\r\033[K", stderr);
    }
    return end;
}
