#include "runner/sweep/state.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/sweep/findings.h"

/* One is enough to keep the answer from green. */
enum { MOST_DOUBTS = 20 };

bool sweep_is_over(const sweep_t *sweep)
{
    return must_stop() || *sweep->outcome->cut_short || *sweep->outcome->untested;
}

uint64_t sweep_free_time(const sweep_t *sweep)
{
    return interrupts_deadline() == FOREVER ? MIN(sweep->confirming, sweep->limits->budget) : 0;
}

void sweep_cut_short(sweep_t *sweep, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!*sweep->outcome->cut_short) {
        text_append(&sweep->outcome->cut_short, "%s; go on with --resume", why);
    }
}

result_t *sweep_receive(sweep_t *sweep, slot_t *slot)
{
    g_autoptr(result_t) result = lane_receive(&slot->lane);

    slot->is_busy = false;
    if (result && result->lacks_place && !*sweep->outcome->untested) {
        text_replace(&sweep->outcome->untested, result->explanation);
    }
    for (size_t i = 0; result && i < result->doubts.count; i++) {
        if (result->stops_sweep && i + 1 == result->doubts.count) {
            text_replace(&sweep->outcome->untested, result->doubts.items[i]);
        } else if (sweep->outcome->doubts.count < MOST_DOUBTS) {
            strings_add_once(&sweep->outcome->doubts, result->doubts.items[i]);
        }
    }
    for (size_t i = 0; result && i < result->listed.count; i++) {
        strings_add_once(&sweep->outcome->notes, result->listed.items[i]);
    }
    if (result && !result->interrupted && !result->could_not_start) {
        return g_steal_pointer(&result);
    }
    sweep_cut_short(sweep, "%s",
                    interrupted_by()                    ? "the sweep was interrupted"
                    : must_stop()                       ? "--deadline came before a run had ended"
                    : result && result->could_not_start ? result->explanation
                                                        : "a process of the sweep was killed");
    return NULL;
}

void sweep_drain(sweep_t *sweep)
{
    for (slot_t *slot = sweep->slots; slot < sweep->slots + sweep->slot_count; slot++) {
        if (slot->is_busy) {
            slot->result = sweep_receive(sweep, slot);
        }
    }
}

result_t *sweep_run_alone(sweep_t *sweep, const request_t *request)
{
    sweep_drain(sweep);
    if (sweep_is_over(sweep)) {
        return NULL;
    }
    lane_send(&sweep->slots->lane, request);
    return sweep_receive(sweep, sweep->slots);
}

static void add_unlogged(strings_t *logged, const char *point, strings_t *list)
{
    if (!strings_has(logged, point)) {
        strings_add(logged, point);
        strings_add(list, point);
    }
}

trial_entry_t sweep_entry(sweep_t *sweep, size_t cell, const result_t *result)
{
    trial_entry_t entry = {.cell = g_strdup(sweep->space->cells[cell].title),
                           .verdict = result->verdict,
                           .bug = result->bug,
                           .signature = g_strdup(result->signature),
                           .known = g_strdup(result->known),
                           .fired = result->fired,
                           .seconds = result->seconds,
                           .seed = result->seed,
                           .np = space_varies_ranks(sweep->space, &sweep->space->cells[cell])
                                     ? sweep->space->cells[cell].schedule.np
                                     : 0,
                           .looped = result->looped};

    EACH (fault, result->faults) {
        *PUSH(entry.faults) = (logged_fault_t){g_strdup(fault->spec), fault->fired};
    }
    EACH (site, result->coverage.sites) {
        if (site->watch_limits.count) {
            schema_copy(&shortfall_schema, PUSH(entry.shortfalls),
                        &(shortfall_t){site->name.id, site->was_watched, site->watch_limits});
        }
    }
    EACH (point, result->coverage.points) {
        add_unlogged(&sweep->reached, point->name, &entry.reached);
    }
    EACH (point, result->coverage.fired) {
        add_unlogged(&sweep->fired, *point, &entry.fired_at);
    }
    schema_fill(&trial_entry_schema, &entry);
    return entry;
}

void sweep_log(sweep_t *sweep, trial_entry_t *entry)
{
    problem_t problem;

    entry->at = sweep->earlier_seconds + (double)(clock_now() - sweep->started) / SECOND;
    if (!store_append(sweep->store, entry, &problem)) {
        sweep_cut_short(sweep, "%s", problem.text);
    }
}

static void tell(const sweep_t *sweep, const finding_t *finding)
{
    g_autofree char *site = site_is_named(&finding->site) ? site_name_text(&finding->site) : NULL;
    g_autofree char *text =
        g_strdup_printf("chaos: found after %.1f s: %s\n",
                        (double)(clock_now() - sweep->started) / SECOND, finding->signature);

    if (site) {
        text_append(&text, "  %s\n", site);
    }
    fputs(sweep->limits->shows_progress ? "\r\033[K" : "", stderr);
    text_print_safely(stderr, text);
}

void sweep_add_finding(sweep_t *sweep, finding_t finding, const schedule_t *schedule,
                       const result_t *result)
{
    problem_t problem;

    finding.dir = finding.dir ? finding.dir : finding_new_home(sweep->store->directory);
    if (!finding.signature) {
        finding.signature = g_strdup(result->signature);
        finding.identity = result_identity(result);
    }
    if (finding_with(&sweep->findings, finding.signature)) {
        directory_remove(finding.dir);
        schema_clear(&finding_schema, &finding);
        return;
    }
    bool is_ignored = outcome_ignores(sweep->outcome, finding.signature, result->known);

    finding.refined |= is_ignored;
    if (!finding_save(&finding, schedule, result, &problem)) {
        /* The room that this frees may let the log record it. */
        directory_remove(finding.dir);
        finding.refined = true;
        sweep_cut_short(sweep, "a finding could not be saved (%s): %s", result->signature,
                        problem.text);
    }
    *PUSH(sweep->findings) = finding;
    if (!is_ignored && sweep->limits->tells_findings) {
        tell(sweep, &finding);
    }
}
