#include "runner/sweep/site_rows.h"

#include <string.h>

static bool has_acted(const task_t *task)
{
    return task->state == TASK_FIRED || task->state == TASK_SPARED;
}

static bool has_watched_nothing(const task_t *task)
{
    return task->shortfall.site && !task->shortfall.was_watched;
}

static watched_t how_watched(const task_t *task)
{
    return !has_acted(task) || has_watched_nothing(task) ? WATCHED_NOT
           : task->shortfall.site                        ? WATCHED_PARTLY
                                                         : WATCHED_FULLY;
}

/* The audits cover each site of the job at once. */
static bool concerns(const task_t *task, size_t cell, const call_site_t *site)
{
    return task_is_required(task) && task->pack != PACK_MATCHES && task->cell == cell &&
           (task->site ? task->site == site : task->pack == PACK_AUDITS);
}

/* Why this task leaves its site uncovered, or NULL. */
static const char *why_missing(const agenda_t *agenda, const task_t *task)
{
    bool has_acted_there = false;

    for (size_t i = 0; task->state == TASK_MISSED && i < agenda->tasks.count; i++) {
        const task_t *other = &agenda->tasks.items[i];

        has_acted_there |= other->site == task->site && other->words.fault == task->words.fault &&
                           has_acted(other);
    }
    return has_watched_nothing(task)                        ? *task->shortfall.limits.items
           : task->state == TASK_GIVEN_UP                   ? "its trials failed for another cause"
           : task->state == TASK_MISSED && !has_acted_there ? "the job did not come there again"
           : task->state <= TASK_RUNNING                    ? "not tried yet"
                                                            : NULL;
}

static void add_row(const agenda_t *agenda, size_t cell, const call_site_t *site,
                    site_coverage_t *coverage)
{
    OWNED_STRINGS strings_t disturbed = {0}, missing = {0};
    g_autofree char *ranks = ranks_text(&site->ranks);
    bool has_own_task = false, is_steered = false;
    const task_t *watcher = NULL;

    EACH (task, agenda->tasks) {
        if (task->site && task->site != site) {
            continue;
        }

        const char *fault = fault_at(task->words.fault)->name;
        const char *why = concerns(task, cell, site) ? why_missing(agenda, task) : NULL;
        g_autofree char *line = why ? g_strdup_printf("%s: %s", fault, why) : NULL;

        has_own_task |= task->site == site;
        watcher = task_watches_site(task) && (!watcher || has_acted(task)) ? task : watcher;
        is_steered |= task->site == site && task->pack == PACK_WILDCARDS;
        if (line) {
            strings_add_once(&missing, line);
        } else if (concerns(task, cell, site) && has_acted(task)) {
            strings_add_once(&disturbed, fault);
        }
    }
    if (site->is_wildcard && !is_steered && agenda->space->cells[cell].coverage.threads > 1 &&
        space_has_bare(agenda->space, fault_find("steer_wildcard"))) {
        strings_add(&missing, "steer_wildcard: it cannot act while several threads use MPI");
    }
    if (has_own_task) {
        site_coverage_add(coverage,
                          &(site_row_t){site->name, ranks, site->hits, site->callers,
                                        missing.count == 0, disturbed, missing,
                                        watcher ? how_watched(watcher) : WATCHED_NOTHING_TO_WATCH,
                                        watcher ? watcher->shortfall.limits : (strings_t){0}});
    }
}

site_coverage_t site_rows_find(const agenda_t *agenda)
{
    site_coverage_t coverage = {0};

    for (size_t cell = 0; cell < agenda->space->cell_count; cell++) {
        EACH (site, agenda->space->cells[cell].coverage.sites) {
            add_row(agenda, cell, site, &coverage);
        }
    }

    EACH (task, agenda->tasks) {
        coverage.other_matches += task->pack == PACK_MATCHES;
        coverage.forced_matches += task->pack == PACK_MATCHES && has_acted(task);
    }
    return coverage;
}

void site_rows_add_doubts(const agenda_t *agenda, strings_t *doubts)
{
    size_t given_up = 0, unwatched = 0;

    EACH (task, agenda->tasks) {
        given_up += task_is_required(task) && task->state == TASK_GIVEN_UP;
        unwatched += has_watched_nothing(task);
    }
    if (given_up) {
        strings_add_format(doubts,
                           "%zu disturbances of the first pass were given up, since their trials "
                           "kept failing for another cause",
                           given_up);
    }
    if (unwatched) {
        strings_add_format(doubts, "watch_memory could watch nothing at %zu call site%s", unwatched,
                           unwatched == 1 ? "" : "s");
    }
}
