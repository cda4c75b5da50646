/* One page that needs nothing else: no script, and no file or address to load. */
#include "runner/report/cases.h"
#include "runner/report/drawings.h"

#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<title>chaos report</title>\n<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2330;margin:0 auto;padding:1em "
    "1.5em;max-width:70em}\n"
    "h1{margin:0}h2{font-size:1.15em;margin:1.4em 0 .4em;overflow-wrap:anywhere}\n"
    "h3{font-size:.95em;margin:1em 0 .3em;color:#4a5568}p{margin:.3em 0}\n"
    "section{border-top:1px solid #d5dae3;margin-top:1.2em}\n"
    "pre,code{font:13px/1.4 ui-monospace,monospace}\n"
    "pre{background:#f4f6f9;padding:.6em .8em;margin:.3em 0;overflow-x:auto;border-radius:4px}\n"
    ".scroll{overflow-x:auto}table{border-collapse:separate;border-spacing:2px;font-size:13px}\n"
    "th{font-weight:500;text-align:left;padding:0 .5em}td{padding:.1em "
    ".6em;text-align:center;border-radius:3px}\n"
    "thead th{vertical-align:bottom;text-align:center}\n"
    ".pass{background:rgba(47,158,100,var(--heat))}.idle{background:#eef0f4;color:#667}\n"
    ".excused{background:rgba(232,163,23,var(--heat))}.bug{background:rgba(220,53,53,var(--heat))}"
    "\n"
    ".key{padding:0 "
    ".5em;border-radius:3px;--heat:.5}.stacks{display:flex;flex-wrap:wrap;gap:.6em}\n"
    ".sites td,.sites th{text-align:left}\n"
    "svg{max-width:100%;height:auto;font:12px system-ui,sans-serif}\n"
    "</style></head><body>\n";

static void print_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    print_markup(out, text);
    fprintf(out, "</%s>\n", tag);
}

/* The worst outcome gives the colour, and its share of the trials the heat. */
static void print_heat_cell(FILE *out, const fault_row_t *row, const char *name)
{
    tally_t tally = {0};
    int64_t bad = 0;
    verdict_t worst = VERDICT_PASS;

    EACH (cell, row->cells) {
        tally = strcmp(cell->cell, name) == 0 ? cell->tally : tally;
    }
    for (verdict_t verdict = VERDICT_CRASH; verdict_is_bad(verdict); verdict++) {
        int64_t count = tally.outcomes[verdict];

        bad += count;
        worst = count && (!worst || count > tally.outcomes[worst]) ? verdict : worst;
    }

    int64_t shown = bad ? bad : tally.outcomes[VERDICT_PASS];
    if (shown == 0 || tally.trials == 0) {
        fprintf(out, "<td class=\"idle\">%s</td>", tally.trials ? "not fired" : "&#183;");
        return;
    }
    fprintf(out, "<td class=\"%s\" style=\"--heat:%.2f\">%s",
            tally.bugs ? "bug"
            : bad      ? "excused"
                       : "pass",
            0.18 + 0.5 * (double)shown / (double)tally.trials, verdict_names[worst]);
    if (tally.trials > 1) {
        fprintf(out, " %lld/%lld", (long long)shown, (long long)tally.trials);
    }
    fputs("</td>", out);
}

static void print_matrix(FILE *out, const summary_t *sweep)
{

    fputs("<h2>Fault &#215; job</h2>\n<p><span class=\"key pass\">passed</span> "
          "<span class=\"key excused\">a bad end that is no finding</span> <span class=\"key "
          "bug\">a bug</span> "
          "<span class=\"key idle\">not reached</span></p>\n<div class=\"scroll\"><table "
          "id=\"matrix\"><thead><tr><th></th>",
          out);
    EACH (cell, sweep->cells) {
        print_element(out, "th", *cell);
    }
    fputs("</tr></thead><tbody>\n", out);
    EACH (row, sweep->table) {
        fputs("<tr>", out);
        print_element(out, "th", row->fault);
        EACH (cell, sweep->cells) {
            print_heat_cell(out, row, *cell);
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
}

static void print_stacks(FILE *out, const stack_groups_t *groups)
{
    fputs("<h3>Merged stacks</h3>\n<div class=\"stacks\">\n", out);
    EACH (group, *groups) {
        g_autofree char *ranks = ranks_text(&group->ranks);
        g_autofree char *text = g_strdup_printf("ranks %.200s", ranks);

        for (size_t i = 0; i < MIN(group->frames.count, group->locations.count); i++) {
            text_append(&text, "\n%-36s %s", group->frames.items[i], group->locations.items[i]);
        }
        print_element(out, "pre", text);
    }
    fputs("</div>\n", out);
}

static void print_evidence(FILE *out, const result_t *result)
{
    if (result->graph.count) {
        fputs("<h3>Who waits for whom</h3>\n", out);
        draw_graph(out, result);
    }
    if (result->timeline.count) {
        fputs("<h3>The last events before the failure</h3>\n", out);
        draw_timeline(out, result);
    }
    if (result->stacks.count) {
        print_stacks(out, &result->stacks);
    }
    if (*result->output) {
        fputs("<h3>The rank's last output</h3>\n", out);
        print_element(out, "pre", result->output);
    }
}

static void print_run(FILE *out, const case_t *entry)
{
    const result_t *result = entry->result;
    g_autofree char *text = g_strdup(result ? result->explanation : entry->message);

    for (size_t i = 0; result && i < result->faults.count; i++) {
        text_append(&text, "\nfault: %s, fired %lld times", result->faults.items[i].spec,
                    (long long)result->faults.items[i].fired);
    }
    if (result && *result->known) {
        text_append(&text, "\nknown: the scenario %s, a bug in UCX or Open MPI", result->known);
    }
    fputs("<section class=\"finding\">\n", out);
    print_element(out, "h2", entry->name);
    print_element(out, "pre", text);
    print_element(out, "pre", entry->replay);
    if (result) {
        print_evidence(out, result);
    }
    fputs("</section>\n", out);
}

static void print_site(FILE *out, const site_row_t *row)
{
    g_autofree char *hits = g_strdup_printf("%lld", (long long)row->hits);
    const strings_t *lists[] = {&row->callers, row->covered ? &row->disturbed : &row->missing,
                                &row->watch_limits};

    fprintf(out, "<tr class=\"%s\" style=\"--heat:.18\">", row->covered ? "pass" : "excused");
    print_element(out, "td", row->name.function);
    print_element(out, "td", row->name.place);
    print_element(out, "td", row->name.call);
    print_element(out, "td", row->ranks);
    print_element(out, "td", hits);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_autofree char *text = lists[i]->count ? g_strjoinv(", ", lists[i]->items) : NULL;

        print_element(out, "td", or_empty(text));
    }
    fputs("</tr>\n", out);
}

static const char *file_of(const site_row_t *row)
{
    return *row->name.file ? row->name.file : row->name.module;
}

/* One table for each file, open if a site of it is not covered. */
static void print_sites(FILE *out, const site_coverage_t *sites)
{
    const site_row_t *rows = sites->rows.items;
    g_autofree char *coverage = report_coverage(sites);

    print_element(out, "h2", coverage);
    for (size_t first = 0, end; first < sites->rows.count; first = end) {
        size_t covered = 0;

        for (end = first;
             end < sites->rows.count && strcmp(file_of(&rows[end]), file_of(&rows[first])) == 0;
             end++) {
            covered += rows[end].covered;
        }

        g_autofree char *title =
            g_strdup_printf("%s: %zu of %zu", file_of(&rows[first]), covered, end - first);

        fprintf(out, "<details class=\"sites\"%s>", covered < end - first ? " open" : "");
        print_element(out, "summary", title);
        fputs("<div "
              "class=\"scroll\"><table><thead><tr><th>function</th><th>place</th><th>call</"
              "th><th>ranks</th>"
              "<th>hits</th><th>called from</th><th>faults</th><th>limits of "
              "watching</th></tr></thead><tbody>\n",
              out);
        for (size_t i = first; i < end; i++) {
            print_site(out, &rows[i]);
        }
        fputs("</tbody></table></div></details>\n", out);
    }
}

static void print_sweep(FILE *out, const summary_t *sweep)
{
    static const char *const answers[] = {
        [ANSWER_GREEN] = "green", [ANSWER_RED] = "red", [ANSWER_CANNOT_TELL] = "cannot tell"};

    fprintf(out,
            "<h1>chaos sweep: %s</h1>\n<p>Trials: %lld, in %.1f s. Findings: %zu. Faults fired at "
            "%zu of the %zu points reached.</p>\n",
            answers[sweep->answer], (long long)sweep->trials, sweep->seconds, sweep->findings.count,
            sweep->coverage.fired.count, sweep->coverage.reached.count);
    EACH (doubt, sweep->doubts) {
        print_element(out, "pre", *doubt);
    }
}

void report_html(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);

    fputs(head, out);
    if (document->run) {
        fprintf(out, "<h1>chaos run: %s</h1>\n", verdict_names[document->run->verdict]);
    } else {
        print_sweep(out, document->sweep);
    }
    EACH (entry, cases) {
        if (entry->replay) {
            print_run(out, entry);
        }
    }
    /* After the findings, since a large program has hundreds of sites. */
    if (document->sweep && document->sweep->sites.total) {
        print_sites(out, &document->sweep->sites);
    }
    if (document->sweep) {
        print_matrix(out, document->sweep);
    }
    fputs("</body></html>\n", out);
}
