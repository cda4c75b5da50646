#include "runner/sweep/sweep.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/sweep/confirm.h"
#include "runner/sweep/control.h"
#include "runner/sweep/findings.h"
#include "runner/sweep/inner_jobs.h"

#include <inttypes.h>
#include <poll.h>

#define LEAST_SHRINK_TIME (30 * SECOND)

enum { MOST_LANES = 256, BAR_WIDTH = 24 };

static size_t count_lanes(const space_t *space, const sweep_limits_t *limits)
{
    int largest = 1;

    for (size_t i = 0; i < space->cell_count; i++) {
        int np = space->cells[i].schedule.np;

        /* Two servers would want one port. */
        largest = np == UNSET || space->cells[i].schedule.server ? INT32_MAX : MAX(np, largest);
    }

    size_t lanes = limits->lanes ? limits->lanes : process_cores() / (unsigned)largest;
    return CLAMP(lanes, 1, MOST_LANES);
}

static void start_lanes(sweep_t *sweep, const executor_t *model, const char *scratch)
{
    sweep->open_slots = sweep->slot_count = count_lanes(sweep->space, sweep->limits);
    sweep->slots = g_new0(slot_t, sweep->slot_count);
    for (size_t i = 0; i < sweep->slot_count && !sweep_is_over(sweep); i++) {
        g_autofree char *own = g_strdup_printf("%s/%zu", scratch, i);
        executor_t executor = *model;
        problem_t problem;

        executor.scratch = own;
        executor.options.cores = MAX(process_cores() / (unsigned)sweep->slot_count, 1);
        executor.options.shares_host = sweep->slot_count > 1;
        if (!lane_start(&sweep->slots[i].lane, &executor, &problem)) {
            sweep_cut_short(sweep, "%s", problem.text);
        }
    }
}

static void stop_lanes(sweep_t *sweep)
{
    for (slot_t *slot = sweep->slots; slot < sweep->slots + sweep->slot_count; slot++) {
        lane_stop(&slot->lane);
        schedule_clear(&slot->trial.schedule);
        result_free(slot->result);
    }
    g_free(sweep->slots);
}

static void recall_time(const trial_entry_t *entry, void *context)
{
    sweep_t *sweep = context;

    sweep->earlier_seconds = MAX(sweep->earlier_seconds, entry->at);
}

static void recall_trial(const trial_entry_t *entry, void *context)
{
    sweep_t *sweep = context;

    if (!entry->control) {
        search_learn(sweep->search, entry);
        sweep->trials_begun = ++sweep->trials_done;
    }
}

static bool reached_no_rank(const result_t *result)
{
    return result && result->verdict == VERDICT_UNTESTED && result->coverage.points.count == 0;
}

/* A launcher may stop serving, as at the end of an allocation. Such a trial stays to be done. */
static result_t *take_launched(sweep_t *sweep, slot_t *slot)
{
    g_autoptr(result_t) result = g_steal_pointer(&slot->result);

    if (reached_no_rank(result)) {
        result_free(result);
        result = sweep_run_alone(sweep, &(request_t){.schedule = &slot->trial.schedule});
    }
    if (reached_no_rank(result)) {
        sweep_cut_short(sweep, "the job no longer starts (%s)", result->explanation);
        return NULL;
    }
    return g_steal_pointer(&result);
}

static void take_result(sweep_t *sweep, slot_t *slot)
{
    g_autoptr(result_t) result = take_launched(sweep, slot);

    if (!result) {
        return;
    }

    trial_entry_t entry = sweep_entry(sweep, slot->trial.cell, result);
    entry.index = (int64_t)slot->trial.index;
    if (verdict_is_bad(result->verdict)) {
        confirm_bad_end(sweep, &slot->trial, result, sweep->open_slots > 1 || slot != sweep->slots,
                        &entry);
    }
    search_learn(sweep->search, &entry);
    sweep_log(sweep, &entry);
    sweep->trials_done++;
    schema_clear(&trial_entry_schema, &entry);
}

/* A user who tests a program looks for its bug, and for a schedule that shows it. */
static bool has_sought_finding(const sweep_t *sweep)
{
    EACH (finding, sweep->findings) {
        if (finding->specs.count &&
            !outcome_ignores(sweep->outcome, finding->signature, finding->known) &&
            (!*finding->known || sweep->space->cells->schedule.job)) {
            return true;
        }
    }
    return false;
}

static bool may_begin(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;

    return (!limits->budget || clock_now() - sweep->budget_start < limits->budget) &&
           (!limits->trials || sweep->trials_begun < limits->trials);
}

static void begin_trial(sweep_t *sweep, slot_t *slot)
{
    trial_t trial;

    if (may_begin(sweep) && search_next(sweep->search, &trial)) {
        schedule_limit_as_trial(&trial.schedule, sweep->space->cells[trial.cell].seconds);
        schedule_clear(&slot->trial.schedule);
        slot->trial = trial;
        slot->is_busy = true;
        sweep->trials_begun++;
        lane_send(&slot->lane,
                  &(request_t){.schedule = &trial.schedule,
                               .loop = trial.needs_launch ? 0 : (int64_t)trial.cell + 1});
    }
}

static void show_progress(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;
    uint64_t elapsed = clock_now() - sweep->budget_start;
    uint64_t by_time = limits->budget ? elapsed / (limits->budget / BAR_WIDTH + 1) : 0;
    uint64_t by_count = limits->trials ? sweep->trials_done * BAR_WIDTH / limits->trials : 0;
    char bar[BAR_WIDTH + 1] = "";

    for (uint64_t i = 0; i < BAR_WIDTH; i++) {
        bar[i] = i < by_time || i < by_count ? '#' : '-';
    }
    fprintf(stderr, "\r\033[K[%s] %.0f s, %" PRIu64 " trials, %zu findings", bar,
            (double)elapsed / SECOND, sweep->trials_done, sweep->findings.count);
}

/* Confirming one may bring in the results of the others. */
static void take_results(sweep_t *sweep)
{
    for (size_t i = 0; i < sweep->slot_count;) {
        if (sweep->slots[i].result) {
            take_result(sweep, &sweep->slots[i]);
            i = 0;
        } else {
            i++;
        }
    }
}

/* A trial that has begun is seen to its end, also past the budget: it may be the one that hangs. */
static void run_trials(sweep_t *sweep)
{
    struct pollfd events[MOST_LANES];

    while (!sweep_is_over(sweep) && !(sweep->limits->stops_at_first && has_sought_finding(sweep))) {
        size_t busy = 0;

        for (size_t i = 0; i < sweep->slot_count; i++) {
            slot_t *slot = &sweep->slots[i];

            if (!slot->is_busy && i < sweep->open_slots) {
                begin_trial(sweep, slot);
            }
            busy += slot->is_busy;
            events[i] = (struct pollfd){.fd = slot->is_busy ? fileno(slot->lane.results) : -1,
                                        .events = POLLIN};
        }
        if (busy == 0) {
            return;
        }

        bool has_news = poll(events, sweep->slot_count, 200) > 0;
        for (size_t i = 0; has_news && i < sweep->slot_count; i++) {
            if (events[i].revents) {
                sweep->slots[i].result = sweep_receive(sweep, &sweep->slots[i]);
            }
        }
        take_results(sweep);
        if (sweep->limits->shows_progress) {
            show_progress(sweep);
        }
    }
    if (must_stop()) {
        sweep_drain(sweep);
        take_results(sweep);
    }
}

static void explore(sweep_t *sweep)
{
    store_read_trials(sweep->store->directory, recall_time, sweep);
    for (size_t i = 0; i < sweep->space->cell_count && !sweep_is_over(sweep); i++) {
        control_survey(sweep, i);
    }
    if (sweep_is_over(sweep)) {
        return;
    }
    /* A suite, and a control for each of its jobs, could use up any budget. */
    sweep->budget_start = sweep->space->cells->schedule.started_by ? clock_now() : sweep->started;
    sweep->search = search_create(sweep->space, sweep->limits->may_loop);
    store_read_trials(sweep->store->directory, recall_trial, sweep);

    uint64_t began = clock_now(), earlier_trials = sweep->trials_done;
    run_trials(sweep);

    uint64_t done = sweep->trials_done - earlier_trials;
    double each =
        done ? (double)(clock_now() - began) / SECOND / (double)done : sweep->space->cells->seconds;
    uint64_t needed = search_left_out(sweep->search, &sweep->outcome->left_out);
    if (needed) {
        sweep->outcome->budget_needed = (double)(began - sweep->budget_start) / SECOND +
                                        each * (double)(sweep->trials_done + needed);
    }
    search_destroy(sweep->search);
}

static void refine(sweep_t *sweep, const executor_t *model, const char *scratch)
{
    const sweep_limits_t *limits = sweep->limits;
    uint64_t time = MAX(limits->budget, LEAST_SHRINK_TIME), now = clock_now();
    shrink_manner_t manner = !limits->shrinks ? SHRINK_NOT
                             : space_has(sweep->space, fault_find("backpressure"))
                                 ? SHRINK_FREELY
                                 : SHRINK_SAME_FAULTS;
    executor_t executor = *model;

    if (limits->shows_progress && sweep->findings.count) {
        fputs("\r\033[Kshrinking the findings...", stderr);
    }
    executor.scratch = scratch;
    /* Half of what a deadline leaves is for measuring the rate afterwards. */
    findings_refine(&executor, sweep->space, &sweep->findings,
                    MIN(time, (MAX(interrupts_deadline(), now) - now) / 2), manner);
    executor_close(&executor);
}

void sweep_run(space_t *space, store_t *store, const sweep_limits_t *limits,
               const executor_t *executor, outcome_t *outcome)
{
    g_autofree char *scratch = g_build_filename(store->directory, "scratch", NULL);
    g_autoptr(GHashTable) aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    OWNED_STRINGS strings_t reported_later = {0};
    sweep_t sweep = {.space = space,
                     .store = store,
                     .limits = limits,
                     .outcome = outcome,
                     .started = clock_now(),
                     .findings = store_findings(store->directory, &reported_later),
                     .aliases = aliases};
    problem_t problem;

    schema_fill(&outcome_schema, outcome);
    directory_remove(scratch);
    if (space->cells->schedule.suite == true) {
        inner_jobs_find(&sweep, executor);
    }
    start_lanes(&sweep, executor, scratch);
    explore(&sweep);
    stop_lanes(&sweep);
    directory_remove(scratch);
    if (!sweep_is_over(&sweep)) {
        refine(&sweep, executor, scratch);
    }
    if (interrupted_by()) {
        sweep_cut_short(&sweep, "the sweep was interrupted");
    }
    if (!schema_save(store->directory, OUTCOME_FILE, &outcome_schema, outcome, &problem)) {
        sweep_cut_short(&sweep, "%s", problem.text);
    }
    if (limits->shows_progress) {
        fputs("\r\033[K", stderr);
    }
    findings_clear(&sweep.findings);
    counts_clear(&sweep.seen);
    strings_clear(&sweep.reached);
    strings_clear(&sweep.fired);
}
