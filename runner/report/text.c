/* The report for a terminal. A run's fits one screen. */
#include "runner/report/report.h"

#include <string.h>

enum {
    FAILURE_FRAMES = 10,
    WAITING_FRAMES = 4,
    SHOWN_GROUPS = 3,
    SHOWN_FAULTS = 3,
    SHOWN_SITES = 10,
    WIDTH = 78
};

char *report_replay_command(const char *schedule)
{
    g_autofree char *path = text_shell_word(schedule);

    return g_strdup_printf("chaos replay %s", path);
}

static void add_failure_stack(const stack_group_t *group, char **text)
{
    size_t depth = MIN(group->frames.count, group->locations.count);

    for (size_t i = 0; i < depth; i++) {
        if (depth <= FAILURE_FRAMES || i < FAILURE_FRAMES - 3 || i + 2 >= depth) {
            text_append(text, "  #%-2zu %-38s %s\n", i, group->frames.items[i],
                        group->locations.items[i]);
        } else if (i == FAILURE_FRAMES - 3) {
            text_append(text, "  ...\n");
        }
    }
}

/* One line for each group: its innermost frame, a culprit's next too, and the outermost few. */
static void add_waiting_stacks(const stack_groups_t *groups, size_t most, char **text)
{
    for (size_t index = 0; index < MIN(groups->count, most); index++) {
        const stack_group_t *group = &groups->items[index];
        size_t depth = group->frames.count, inner = group->has_culprit ? 2 : 1;
        g_autofree char *ranks = ranks_text(&group->ranks);

        text_append(text, "%s  [%.20s%s]", index ? "" : "stacks:\n", ranks,
                    strlen(ranks) > 20 ? "..." : "");
        for (size_t i = 0; i < depth; i++) {
            if (most == SIZE_MAX || i < inner || i + WAITING_FRAMES > depth) {
                text_append(text, "%s %s", i ? " <" : "", group->frames.items[i]);
            } else if (i == inner) {
                text_append(text, " < ...");
            }
        }
        text_append(text, "\n");
    }
    if (groups->count > most) {
        text_append(text, "  and %zu more in stacks.txt\n", groups->count - most);
    }
}

static void add_lines(char **text, const char *margin, const char *more)
{
    g_auto(GStrv) lines = g_strsplit(more, "\n", -1);

    for (char **line = lines; *line; line++) {
        text_append(text, "%s%.240s\n", margin, *line);
    }
}

static void add_known(char **text, const char *margin, const char *known)
{
    if (*known) {
        text_append(text,
                    "%sknown: this is a bug in UCX or Open MPI, not in the program; see "
                    "chaos run --scenario %s\n",
                    margin, known);
    }
}

char *report_summary(const result_t *result)
{
    const stack_groups_t *groups = &result->stacks;
    char *text = g_strdup_printf("%s\n", result->explanation);
    bool is_foreign = result->verdict == VERDICT_RUNNING && !*result->job;
    bool has_shown_output = result->verdict == VERDICT_HANG || result->verdict == VERDICT_TIMEOUT ||
                            result->verdict == VERDICT_RUNNING;

    add_known(&text, "", result->known);
    if (groups->count && *groups->items->ending) {
        add_failure_stack(groups->items, &text);
    } else {
        add_waiting_stacks(groups, is_foreign ? SIZE_MAX : SHOWN_GROUPS, &text);
    }
    if (!has_shown_output &&
        (result->verdict == VERDICT_ERROR || !groups->count || !result->fired)) {
        add_lines(&text, "  | ", result->output);
    }
    for (size_t i = 0; i < MIN(result->faults.count, SHOWN_FAULTS); i++) {
        const fault_report_t *fault = &result->faults.items[i];

        text_append(&text, "fault: %s fired %lld of %lld hits\n", fault->spec,
                    (long long)fault->fired, (long long)fault->reached);
    }
    if (result->faults.count > SHOWN_FAULTS) {
        text_append(&text, "and %zu more faults\n", result->faults.count - SHOWN_FAULTS);
    }
    EACH (note, result->notes) {
        text_append(&text, "note: %s\n", *note);
    }
    return text;
}

static void print_run(FILE *out, const result_t *result)
{
    g_autofree char *text = report_summary(result);
    g_autofree char *replay = report_replay_command(result->schedule);
    bool is_bad = verdict_is_bad(result->verdict);

    if (is_bad) {
        text_append(&text, "signature: %s\n", result->signature);
    }
    if (result->bug && result->class != CLASS_NONE) {
        text_append(&text, "this is a bug: the faults that fired are of class %s%s\n",
                    class_names[result->class],
                    result->restarts ? ", and the job must recover from them" : "");
    }
    if (!is_bad && *result->job) {
        text_append(&text, "job: %.200s\n", result->job);
    }
    if (*result->dir) {
        text_append(&text, "files: %s%s\n", result->dir,
                    result->gdb.count ? " (gdb's output is in gdb/)" : "");
    }
    if (is_bad && *result->schedule) {
        text_append(&text, "next: %s%s\n", replay, result->processes.count ? " --hold" : "");
    }
    text_print_safely(out, text);
}

static void add_table(const summary_t *sweep, char **text)
{
    text_append(text, "%-22s", "fault");
    for (verdict_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        text_append(text, " %s", verdict_names[verdict]);
    }
    EACH (row, sweep->table) {
        text_append(text, "\n%-22s", row->fault);
        for (verdict_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            int64_t count = row->tally.outcomes[verdict];
            int width = (int)strlen(verdict_names[verdict]);

            if (count) {
                text_append(text, " %*lld", width, (long long)count);
            } else {
                text_append(text, " %*s", width, ".");
            }
        }
    }
    text_append(text, "\n\n");
}

static void add_names(char **text, const char *title, const strings_t *names)
{
    size_t column = strlen(title) + 6;

    text_append(text, "%s (%zu):", title, names->count);
    EACH (name, *names) {
        bool wraps = column + strlen(*name) >= WIDTH;

        text_append(text, "%s %s", wraps ? "\n " : "", *name);
        column = (wraps ? 1 : column) + 1 + strlen(*name);
    }
    text_append(text, "\n");
}

static void add_finding(char **text, const finding_t *finding, size_t number)
{
    g_autofree char *replay = report_replay_command(finding->schedule);

    text_append(text, "\nfinding %zu%s: %s\n", number, finding->ignored ? " (ignored)" : "",
                finding->signature);
    add_lines(text, "  ", finding->explanation);
    add_known(text, "  ", finding->known);
    text_append(text, "  seen in %lld trial%s; reproduces %d of %d times\n",
                (long long)finding->count, finding->count == 1 ? "" : "s", finding->reproduced,
                finding->runs);
    if (finding->shows_at.count) {
        g_autofree char *counts = ranks_text(&finding->shows_at);

        text_append(text, "  it shows at these numbers of ranks: %s\n", counts);
    }
    if (finding->control_failures) {
        text_append(text, "  with no fault it failed in %d of %d runs%s\n",
                    finding->control_failures, finding->control_runs,
                    finding->specs.count ? "" : ", and no schedule made it reliable");
    }
    if (site_is_named(&finding->site)) {
        g_autofree char *site = site_name_text(&finding->site);

        text_append(text, "  site:   %s\n", site);
    }
    EACH (site, finding->other_sites) {
        text_append(text, "  also:   %s\n", *site);
    }
    EACH (spec, finding->specs) {
        text_append(text, "  fault:  %s\n", *spec);
    }
    if (*finding->schedule) {
        text_append(text, "  replay: %s\n", replay);
    }
    if (*finding->test) {
        text_append(text, "  test:   %s\n", finding->test);
    }
}

char *report_coverage(const site_coverage_t *sites)
{
    char *text = g_strdup_printf("%lld of %lld call sites disturbed", (long long)sites->covered,
                                 (long long)sites->total);

    if (sites->other_matches) {
        text_append(&text, "; %lld of %lld other matches forced", (long long)sites->forced_matches,
                    (long long)sites->other_matches);
    }

    size_t counts[WATCHED_NOT + 1] = {0};

    EACH (row, sites->rows) {
        counts[row->watched]++;
    }

    size_t watched = counts[WATCHED_FULLY] + counts[WATCHED_PARTLY];

    if (watched + counts[WATCHED_NOT]) {
        text_append(&text, "; memory watched at %zu of %zu", watched,
                    watched + counts[WATCHED_NOT]);
    }
    if (counts[WATCHED_PARTLY]) {
        text_append(&text, ", at %zu only in part", counts[WATCHED_PARTLY]);
    }
    return text;
}

static void add_sites(const site_coverage_t *sites, bool follows_findings, char **text)
{
    g_autofree char *coverage = report_coverage(sites);
    int64_t shown = 0;

    text_append(text, "%s%s\n", follows_findings ? "\n" : "", coverage);
    EACH (row, sites->rows) {
        if (!row->covered && shown++ < (follows_findings ? 0 : SHOWN_SITES)) {
            g_autofree char *site = site_name_text(&row->name);

            text_append(text, "  not covered: %s: %s%s\n", site, *row->missing.items,
                        row->missing.count > 1 ? ", and more" : "");
        }
    }
    if (shown > SHOWN_SITES && !follows_findings) {
        text_append(text, "  and %lld more, which the JSON and HTML reports list\n",
                    (long long)shown - SHOWN_SITES);
    }
}

static void print_sweep(FILE *out, const summary_t *sweep)
{
    size_t count = sweep->findings.count;
    g_autofree char *text = NULL;

    if (sweep->trials && (sweep->shows_points || !sweep->sites.total)) {
        add_table(sweep, &text);
    }
    if (count == 0 && sweep->trials && sweep->shows_points) {
        add_names(&text, "points where faults fired", &sweep->coverage.fired);
        add_names(&text, "points reached, with no firing", &sweep->coverage.only_reached);
        add_names(&text, "points never reached", &sweep->coverage.never_reached);
    }
    text_append(&text, "%lld trial%s in %.1f s, %zu finding%s", (long long)sweep->trials,
                sweep->trials == 1 ? "" : "s", sweep->seconds, count, count == 1 ? "" : "s");
    text_append(&text, sweep->expected ? "; %lld bad ends that are no bug\n" : "\n",
                (long long)sweep->expected);
    for (size_t i = 0; i < count; i++) {
        add_finding(&text, &sweep->findings.items[i], i + 1);
    }
    /* A sweep that stopped at a finding has no coverage worth giving. */
    if (sweep->sites.total && (sweep->sites.covered || sweep->answer != ANSWER_RED)) {
        add_sites(&sweep->sites, count > 0, &text);
    }
    EACH (signature, sweep->unmatched) {
        text_append(&text, "note: this line of --ignore matches nothing: %s\n", *signature);
    }
    EACH (doubt, sweep->doubts) {
        text_append(&text, "%s: %s\n", sweep->answer == ANSWER_CANNOT_TELL ? "cannot tell" : "note",
                    *doubt);
    }
    if (sweep->left_out.count && sweep->answer == ANSWER_GREEN && !sweep->shows_points &&
        sweep->sites.total) {
        text_append(&text,
                    "%zu faults inside UCX were left out, which --points lists; to try each, give "
                    "--budget %.0fs or more\n",
                    sweep->left_out.count, sweep->budget_needed + 1);
    } else if (sweep->left_out.count && sweep->answer != ANSWER_RED &&
               (sweep->shows_points || !sweep->sites.total)) {
        add_names(&text, "reachable faults left out", &sweep->left_out);
        text_append(&text, "to try each, give --budget %.0fs or more\n", sweep->budget_needed + 1);
    }
    EACH (note, sweep->notes) {
        text_append(&text, "note: %s\n", *note);
    }
    text_append(&text, "files: %s\n", sweep->dir);
    text_print_safely(out, text);
}

void report_text(FILE *out, const document_t *document)
{
    if (document->run) {
        print_run(out, document->run);
    } else {
        print_sweep(out, document->sweep);
    }
}
