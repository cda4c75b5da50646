#include "runner/sweep/site_rows.h"

#include <string.h>

static bool has_acted(const task_t *task)
{
    return task->state == TASK_FIRED || task->state == TASK_SPARED;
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
    return task->state == TASK_GIVEN_UP                     ? "its trials failed for another cause"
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

    EACH (task, agenda->tasks) {
        if (task->site && task->site != site) {
            continue;
        }

        const char *fault = fault_at(task->words.fault)->name;
        const char *why = concerns(task, cell, site) ? why_missing(agenda, task) : NULL;
        g_autofree char *line = why ? g_strdup_printf("%s: %s", fault, why) : NULL;

        has_own_task |= task->site == site;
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
        site_coverage_add(coverage, &(site_row_t){site->name, ranks, site->hits, site->callers,
                                                  missing.count == 0, disturbed, missing});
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

size_t site_rows_given_up(const agenda_t *agenda)
{
    size_t count = 0;

    EACH (task, agenda->tasks) {
        count += task_is_required(task) && task->state == TASK_GIVEN_UP;
    }
    return count;
}
