#include "runner/sweep/progress.h"

#include "protocol/board.h"
#include "runner/sweep/site_rows.h"

#include <inttypes.h>

enum { BAR_WIDTH = 10, SECONDS_IN_MINUTE = 60 };

/* Counting takes a pass over all tasks for each site. */
#define COVERAGE_PERIOD (2 * SECOND)

static double seconds_so_far(const sweep_t *sweep)
{
    return (double)(clock_now() - sweep->started) / SECOND;
}

double progress_seconds_for(const sweep_t *sweep, uint64_t launches)
{
    double each = sweep->launches ? sweep->launch_seconds / (double)sweep->launches : 0;
    size_t batches = (launches + sweep->open_slots - 1) / sweep->open_slots;

    for (size_t i = 0; i < sweep->space->cell_count; i++) {
        each = MAX(each, sweep->space->cells[i].seconds);
    }
    return seconds_so_far(sweep) + each * (double)batches;
}

/* Of the search alone, if it finds nothing more. Negative if no limit says. */
static double seconds_left(const sweep_t *sweep)
{
    const sweep_limits_t *limits = sweep->limits;
    double end = limits->budget ? (double)(limits->budget + sweep_free_time(sweep)) / SECOND : -1;

    if (limits->ends_first_pass) {
        end = MAX(end, progress_seconds_for(sweep, search_first_pass(sweep->search)));
    }
    if (limits->trials) {
        double by_count = sweep->trials_done ? seconds_so_far(sweep) * (double)limits->trials /
                                                   (double)sweep->trials_done
                                             : progress_seconds_for(sweep, limits->trials);

        end = end < 0 ? by_count : MIN(end, by_count);
    }
    return end < 0 ? end : MAX(end - seconds_so_far(sweep), 0);
}

void progress_announce(const sweep_t *sweep)
{
    uint64_t trials = search_first_pass(sweep->search);

    if (sweep->limits->ends_first_pass && trials > 0) {
        fprintf(stderr,
                "chaos: the first pass has %" PRIu64 " trial%s; with no finding, the sweep takes "
                "about %.0f s in all\n",
                trials, trials == 1 ? "" : "s", seconds_so_far(sweep) + seconds_left(sweep));
    }
}

static void count_sites(sweep_t *sweep)
{
    if (clock_now() - sweep->shown.time >= COVERAGE_PERIOD) {
        site_coverage_t coverage = site_rows_find(search_agenda(sweep->search));

        sweep->shown.time = clock_now();
        sweep->shown.covered = coverage.covered;
        sweep->shown.total = coverage.total;
        schema_clear(&site_coverage_schema, &coverage);
    }
}

void progress_show(sweep_t *sweep)
{
    double spent = seconds_so_far(sweep), left = seconds_left(sweep);
    g_autofree char *line = g_strdup("[");

    count_sites(sweep);
    for (int i = 0; i < BAR_WIDTH; i++) {
        text_append(&line, left >= 0 && (i + 1) * (spent + left) <= spent * BAR_WIDTH ? "#" : "-");
    }
    text_append(&line, "] %" PRIu64 " trials, ", sweep->trials_done);
    if (sweep->shown.total) {
        text_append(&line, "%" PRId64 " of %" PRId64 " sites, ", sweep->shown.covered,
                    sweep->shown.total);
    }
    text_append(&line, "%zu findings", sweep->findings.count);
    if (left >= 2 * SECONDS_IN_MINUTE) {
        text_append(&line, ", about %.0f min left", left / SECONDS_IN_MINUTE);
    } else if (left >= 0) {
        text_append(&line, ", about %.0f s left", left);
    }
    fprintf(stderr, "\r\033[K%s", line);
}
