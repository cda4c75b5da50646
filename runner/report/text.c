/* The report for a terminal. A run's fits one screen. */
#include "runner/diagnose/result.h"
#include "runner/report/report.h"

#include <stdlib.h>
#include <string.h>

enum { FAILURE_FRAMES = 10, WAITING_FRAMES = 4, SHOWN_GROUPS = 3, SHOWN_FAULTS = 3, WIDTH = 78 };

static void add_failure_stack(const json_t *group, char **text)
{
    size_t depth = json_array_size(get(group, "frames"));

    for (size_t i = 0; i < depth; i++) {
        if (depth <= FAILURE_FRAMES || i < FAILURE_FRAMES - 3 || i + 2 >= depth) {
            text_append(text, "  #%-2zu %-38s %s\n", i, text_at(get(group, "frames"), i),
                        text_at(get(group, "locations"), i));
        } else if (i == FAILURE_FRAMES - 3) {
            text_append(text, "  ...\n");
        }
    }
}

/* One line for each group: its innermost frame, a culprit's next too, and the outermost few. */
static void add_waiting_stacks(const json_t *groups, size_t most, char **text)
{
    EACH (group, groups) {
        const json_t *frames = get(group, "frames");
        size_t depth = json_array_size(frames), inner = get_bool(group, "has_culprit") ? 2 : 1;
        OWNED char *ranks = json_rank_list(get(group, "ranks"));

        if (group_index >= most) {
            text_append(text, "  and %zu more in stacks.txt\n", json_array_size(groups) - most);
            break;
        }
        text_append(text, "%s  [%.20s%s] %s", group_index ? "" : "stacks:\n", ranks,
                    strlen(ranks) > 20 ? "..." : "", text_at(frames, 0));
        for (size_t i = 1; i < depth; i++) {
            if (most == SIZE_MAX || i < inner || i + WAITING_FRAMES > depth) {
                text_append(text, " < %s", text_at(frames, i));
            } else if (i == inner) {
                text_append(text, " < ...");
            }
        }
        text_append(text, "\n");
    }
}

char *report_summary(const json_t *result)
{
    const json_t *groups = get(result, "stacks"), *faults = get(result, "faults");
    char *text = text_format("%s\n", get_text(result, "explanation"));
    verdict_t verdict = verdict_of(result);

    if (get(json_array_get(groups, 0), "ending")) {
        add_failure_stack(json_array_get(groups, 0), &text);
    } else {
        add_waiting_stacks(
            groups, text_is(result, "verdict", "running") && !faults ? SIZE_MAX : SHOWN_GROUPS,
            &text);
    }
    if (*get_text(result, "output") &&
        (verdict == VERDICT_ERROR || verdict == VERDICT_UNTESTED || !json_array_size(groups))) {
        OWNED char *output = text_copy(get_text(result, "output"));
        for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
            text_append(&text, "  | %.200s\n", line);
        }
    }
    EACH (fault, faults) {
        if (fault_index < SHOWN_FAULTS) {
            text_append(&text, "fault: %s fired %lld of %lld hits\n", get_text(fault, "spec"),
                        (long long)get_int(fault, "fired"), (long long)get_int(fault, "reached"));
        } else if (fault_index == SHOWN_FAULTS) {
            text_append(&text, "and %zu more faults\n", json_array_size(faults) - SHOWN_FAULTS);
        }
    }
    for (size_t i = 0; i < json_array_size(get(result, "notes")); i++) {
        text_append(&text, "note: %s\n", text_at(get(result, "notes"), i));
    }
    return text;
}

static void print_run(FILE *out, const json_t *result)
{
    OWNED char *text = report_summary(result);

    if (verdict_is_bad(verdict_of(result))) {
        text_append(&text, "signature: %s\n", get_text(result, "signature"));
        if (get_bool(result, "bug") && *get_text(result, "class")) {
            text_append(&text, "this is a bug: the faults that fired are of class %s\n",
                        get_text(result, "class"));
        }
    }
    if (!verdict_is_bad(verdict_of(result)) && *get_text(result, "job")) {
        text_append(&text, "job: %.200s\n", get_text(result, "job"));
    }
    if (get(result, "dir")) {
        text_append(&text, "files: %s%s\n", get_text(result, "dir"),
                    json_array_size(get(result, "gdb")) ? " (gdb's output is in gdb/)" : "");
    }
    text_print_safely(out, text);
}

static void print_table(FILE *out, const json_t *rows)
{
    fprintf(out, "%-22s", "fault");
    for (verdict_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        fprintf(out, " %s", verdict_names[verdict]);
    }
    fputc('\n', out);
    EACH (row, rows) {
        fprintf(out, "%-22s", get_text(row, "fault"));
        for (verdict_t verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            int64_t count = get_int(get(row, "outcomes"), verdict_names[verdict]);
            int width = (int)strlen(verdict_names[verdict]);
            if (count) {
                fprintf(out, " %*lld", width, (long long)count);
            } else {
                fprintf(out, " %*s", width, ".");
            }
        }
        fputc('\n', out);
    }
}

static void print_points(FILE *out, const char *title, const json_t *names)
{
    size_t column = (size_t)fprintf(out, "%s (%zu):", title, json_array_size(names));

    for (size_t i = 0; i < json_array_size(names); i++) {
        if (column + strlen(text_at(names, i)) >= WIDTH) {
            column = (size_t)fprintf(out, "\n ");
        }
        column += (size_t)fprintf(out, " %s", text_at(names, i));
    }
    fputc('\n', out);
}

static void print_finding(FILE *out, const json_t *finding, size_t number)
{
    OWNED char *replay = report_replay_command(finding);
    OWNED char *text =
        text_format("\nfinding %zu: %s\n  seen in %lld trials; reproduces %lld of %lld times\n",
                    number, get_text(finding, "signature"), (long long)get_int(finding, "count"),
                    (long long)get_int(finding, "reproduced"), (long long)get_int(finding, "runs"));

    for (size_t i = 0; i < json_array_size(get(finding, "specs")); i++) {
        text_append(&text, "  fault:  %s\n", text_at(get(finding, "specs"), i));
    }
    text_append(&text, "  replay: %s\n", replay);
    if (*get_text(finding, "test")) {
        text_append(&text, "  test:   %s\n", get_text(finding, "test"));
    }
    text_print_safely(out, text);
}

static void print_sweep(FILE *out, const json_t *sweep)
{
    const json_t *findings = get(sweep, "findings"), *coverage = get(sweep, "coverage");

    if (get_int(sweep, "trials")) {
        print_table(out, get(sweep, "table"));
    }
    fprintf(out, "\n%lld trials in %.1f s, %zu finding%s", (long long)get_int(sweep, "trials"),
            get_real(sweep, "seconds"), json_array_size(findings),
            json_array_size(findings) == 1 ? "" : "s");
    if (get_int(sweep, "expected")) {
        fprintf(out, "; %lld bad ends that their class excuses",
                (long long)get_int(sweep, "expected"));
    }
    fputc('\n', out);
    EACH (finding, findings) {
        print_finding(out, finding, finding_index + 1);
    }
    if (json_array_size(findings) == 0 && get_int(sweep, "trials")) {
        print_points(out, "points where faults fired", get(coverage, "fired"));
        print_points(out, "points reached, with no firing", get(coverage, "only_reached"));
        print_points(out, "points never reached", get(coverage, "never_reached"));
    }
    EACH (entry, get(sweep, "unconfirmed")) {
        OWNED char *line =
            text_format("not confirmed by a fresh launch: %s\n", get_text(entry, "signature"));
        text_print_safely(out, line);
    }
    for (size_t i = 0; i < json_array_size(get(sweep, "notes")); i++) {
        OWNED char *line = text_format("note: %s\n", text_at(get(sweep, "notes"), i));
        text_print_safely(out, line);
    }
    OWNED char *files = text_format("files: %s\n", get_text(sweep, "dir"));
    text_print_safely(out, files);
}

void report_text(FILE *out, const json_t *document)
{
    if (report_is_sweep(document)) {
        print_sweep(out, document);
    } else {
        print_run(out, document);
    }
}
