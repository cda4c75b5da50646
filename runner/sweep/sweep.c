#include "runner/sweep/sweep.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/launch/input.h"
#include "runner/sweep/confirm.h"
#include "runner/sweep/control.h"
#include "runner/sweep/findings.h"
#include "runner/sweep/progress.h"
#include "runner/sweep/rounds.h"
#include "runner/sweep/site_rows.h"

#include <inttypes.h>
#include <poll.h>

#define LEAST_SHRINK_TIME (30 * SECOND)

/* A launch ends the job that serves rounds, and starting it again costs as much as a hundred of
 * them. So each kind goes on until it is this far ahead of the other. */
#define LEAD_SECONDS 1.0

enum { MOST_LANES = 256 };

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
        search_learn(sweep->search, entry, NULL, NULL);
        sweep->trials_begun += entry->spared.count == 0;
        sweep->trials_done++;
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

static void log_result(sweep_t *sweep, const slot_t *slot, const result_t *result)
{
    trial_entry_t entry = sweep_entry(sweep, slot->trial.cell, result);

    entry.index = (int64_t)slot->trial.index;
    entry.first_pass = slot->trial.is_of_first_pass;
    if (verdict_is_bad(result->verdict)) {
        uint64_t began = clock_now();

        confirm_bad_end(sweep, &slot->trial, result, sweep->open_slots > 1 || slot != sweep->slots,
                        &entry);
        sweep->confirming += clock_now() - began;
    }
    /* The rest of it is run again, and counts then. */
    sweep->trials_begun -= entry.spared.count > 0;
    search_learn(sweep->search, &entry, &slot->trial, result);
    sweep_log(sweep, &entry);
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

static bool is_satisfied(const sweep_t *sweep)
{
    return sweep_is_over(sweep) || (sweep->limits->stops_at_first && has_sought_finding(sweep));
}

/* One job's failure hides those of others, and may end the suite before they run. So the trial is
 * run again with that job spared, until no job fails. */
static void pass_failed_jobs(sweep_t *sweep, slot_t *slot, const result_t *first)
{
    g_autoptr(result_t) result = result_copy(first);
    strings_t *spared = &slot->trial.schedule.spared_jobs;

    while (result && *result->job_schedule && result->fired && !is_satisfied(sweep) &&
           !strings_has(spared, result->job) && spared->count < result->jobs.count) {
        strings_add(spared, result->job);
        result_free(result);
        result = sweep_run_alone(sweep, &(request_t){.schedule = &slot->trial.schedule});
        if (result && verdict_is_bad(result->verdict)) {
            log_result(sweep, slot, result);
        }
    }
}

/* Rounds skip whatever a library does only once, so launches get half of the time. */
static void take_turns(sweep_t *sweep, double seconds_of_rounds)
{
    sweep->rounds_lead += seconds_of_rounds;
    sweep->prefers_launches =
        sweep->rounds_lead > (sweep->prefers_launches ? -LEAD_SECONDS : LEAD_SECONDS);
}

static void take_result(sweep_t *sweep, slot_t *slot)
{
    g_autoptr(result_t) result = take_launched(sweep, slot);

    if (result) {
        double seconds = (double)(clock_now() - slot->began) / SECOND;

        if (!slot->trial.is_of_first_pass) {
            take_turns(sweep, slot->trial.needs_launch ? -seconds : seconds);
        }
        sweep->launch_seconds += result->looped ? 0 : seconds;
        sweep->launches += !result->looped;
        log_result(sweep, slot, result);
        if (!trial_is_aimed(slot->trial.index)) {
            pass_failed_jobs(sweep, slot, result);
        }
        sweep->trials_done++;
    }
}

static bool may_begin(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;
    uint64_t searched = clock_now() - sweep->started - sweep_free_time(sweep);

    return (!limits->budget || searched < limits->budget ||
            (limits->ends_first_pass && !has_sought_finding(sweep) &&
             search_is_in_first_pass(sweep->search))) &&
           (!limits->trials || sweep->trials_begun < limits->trials);
}

/* It waits for the end of the first pass, which has no use for rounds. */
static void survey_rounds(sweep_t *sweep)
{
    if (sweep->has_surveyed_rounds || !may_begin(sweep) || search_is_in_first_pass(sweep->search)) {
        return;
    }
    sweep->has_surveyed_rounds = true;
    for (size_t i = 0; i < sweep->space->cell_count && !sweep_is_over(sweep); i++) {
        if (!sweep->space->cells[i].is_refused) {
            rounds_survey(sweep, i, sweep->space->cells[i].control);
        }
    }
    search_allow_rounds(sweep->search);
}

static void begin_trial(sweep_t *sweep, slot_t *slot)
{
    trial_t trial;

    if (may_begin(sweep) && search_next(sweep->search, !sweep->prefers_launches, &trial)) {
        schedule_limit_as_trial(&trial.schedule, sweep->space->cells[trial.cell].seconds);
        schedule_clear(&slot->trial.schedule);
        slot->trial = trial;
        slot->is_busy = true;
        slot->began = clock_now();
        sweep->trials_begun++;
        lane_send(&slot->lane,
                  &(request_t){.schedule = &trial.schedule,
                               .loop = trial.needs_launch ? 0 : (int64_t)trial.cell + 1});
    }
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

    while (!is_satisfied(sweep)) {
        size_t busy = 0;

        survey_rounds(sweep);
        take_results(sweep);
        if (is_satisfied(sweep)) {
            break;
        }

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
            progress_show(sweep);
        }
    }
    if (must_stop()) {
        sweep_drain(sweep);
        take_results(sweep);
    }
}

/* Faults on the whole job would otherwise make a mistyped --inside green. */
static bool has_missed_inside(const sweep_t *sweep)
{
    bool has_missed = sweep->space->cells->schedule.inside &&
                      !strings_has(&sweep->fired, point_info(POINT_THREAD_CODE)->name);

    for (size_t i = 0; i < sweep->space->cell_count; i++) {
        EACH (site, sweep->space->cells[i].coverage.sites) {
            has_missed = has_missed && site->is_outside;
        }
    }
    return has_missed;
}

static void account_for_rest(sweep_t *sweep)
{
    outcome_t *outcome = sweep->outcome;
    uint64_t first_pass = search_first_pass(sweep->search);
    uint64_t others = search_left_out(sweep->search, &outcome->left_out);
    problem_t problem;

    /* After the first pass, rounds may take half of the time. */
    if (first_pass || others) {
        outcome->budget_needed =
            sweep->earlier_seconds +
            progress_seconds_for(sweep,
                                 MAX(first_pass, sweep->space->cells->loops ? 2 * others : others));
    }
    if (first_pass && !is_satisfied(sweep)) {
        strings_add_format(&outcome->doubts,
                           "not every call site was disturbed: the first pass lacks %" PRIu64
                           " trial%s. It needs --budget %.0fs%s",
                           first_pass, first_pass == 1 ? "" : "s",
                           sweep->earlier_seconds + progress_seconds_for(sweep, first_pass) + 1,
                           sweep->limits->ends_first_pass ? ""
                                                          : ", or neither --budget nor --trials");
    }
    for (size_t i = 0; i < sweep->space->cell_count; i++) {
        if (sweep->space->cells[i].coverage.lacks_freedoms &&
            space_has(sweep->space, fault_find("audit_mpi"))) {
            strings_add_format(
                &outcome->doubts,
                "no freedom or audit was tried on %s: chaos does not know the ABI of its MPI",
                sweep->space->cells[i].title);
        }
    }
    if (has_missed_inside(sweep)) {
        strings_add_format(&outcome->doubts,
                           "--inside '%s' matches no call site of this job, and no code in which a "
                           "thread was paused",
                           sweep->space->cells->schedule.inside);
    }
    site_rows_add_doubts(search_agenda(sweep->search), &outcome->doubts);
    if (!input_was_whole(&problem)) {
        strings_add(&outcome->doubts, problem.text);
    }
}

static void save_sites(sweep_t *sweep)
{
    site_coverage_t coverage = site_rows_find(search_agenda(sweep->search));
    problem_t problem;

    if (!schema_save(sweep->store->directory, SITES_FILE, &site_coverage_schema, &coverage,
                     &problem)) {
        sweep_cut_short(sweep, "%s", problem.text);
    }
    schema_clear(&site_coverage_schema, &coverage);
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
    sweep->search = search_create(sweep->space);
    store_read_trials(sweep->store->directory, recall_trial, sweep);

    progress_announce(sweep);
    run_trials(sweep);
    save_sites(sweep);

    account_for_rest(sweep);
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

    if (limits->tells_findings && limits->shrinks && sweep->findings.count) {
        fprintf(stderr, "%schaos: shrinking the findings, for about %.0f s at most\n",
                limits->shows_progress ? "\r\033[K" : "", (double)time / SECOND);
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
