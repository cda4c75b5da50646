/* One page that needs nothing else: no script, and no file or address to load. */
#include "runner/diagnose/result.h"
#include "runner/report/drawings.h"
#include "runner/report/report.h"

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
    "svg{max-width:100%;height:auto;font:12px system-ui,sans-serif}\n"
    "</style></head><body>\n";

static void print_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    print_markup(out, text);
    fprintf(out, "</%s>\n", tag);
}

/* The worst outcome gives the colour, and its share of the trials the heat. */
static void print_heat_cell(FILE *out, const json_t *cell)
{
    const json_t *outcomes = get(cell, "outcomes");
    int64_t trials = get_int(cell, "trials"), bad = 0;
    verdict_t worst = VERDICT_PASS;

    for (verdict_t verdict = VERDICT_CRASH; verdict_is_bad(verdict); verdict++) {
        int64_t count = get_int(outcomes, verdict_names[verdict]);
        bad += count;
        worst =
            count && (!worst || count > get_int(outcomes, verdict_names[worst])) ? verdict : worst;
    }
    int64_t shown = bad ? bad : get_int(outcomes, "pass");
    if (shown == 0 || trials == 0) {
        fprintf(out, "<td class=\"idle\">%s</td>", trials ? "not fired" : "&#183;");
        return;
    }
    fprintf(out, "<td class=\"%s\" style=\"--heat:%.2f\">%s",
            get_int(cell, "bugs") ? "bug"
            : bad                 ? "excused"
                                  : "pass",
            0.18 + 0.5 * (double)shown / (double)trials, verdict_names[worst]);
    if (trials > 1) {
        fprintf(out, " %lld/%lld", (long long)shown, (long long)trials);
    }
    fputs("</td>", out);
}

static void print_matrix(FILE *out, const json_t *sweep)
{
    const json_t *cells = get(sweep, "cells");

    fputs("<h2>Fault &#215; job</h2>\n<p><span class=\"key pass\">passed</span> "
          "<span class=\"key excused\">a bad end that is no finding</span> <span class=\"key "
          "bug\">a bug</span> "
          "<span class=\"key idle\">not reached</span></p>\n<div class=\"scroll\"><table "
          "id=\"matrix\"><thead><tr><th></th>",
          out);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        print_element(out, "th", text_at(cells, i));
    }
    fputs("</tr></thead><tbody>\n", out);
    EACH (row, get(sweep, "table")) {
        fputs("<tr>", out);
        print_element(out, "th", get_text(row, "fault"));
        for (size_t i = 0; i < json_array_size(cells); i++) {
            print_heat_cell(out, get(get(row, "cells"), text_at(cells, i)));
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
}

static void print_stacks(FILE *out, const json_t *groups)
{
    fputs("<h3>Merged stacks</h3>\n<div class=\"stacks\">\n", out);
    EACH (group, groups) {
        OWNED char *ranks = json_rank_list(get(group, "ranks"));
        OWNED char *text = text_format("ranks %.200s", ranks);
        for (size_t i = 0; i < json_array_size(get(group, "frames")); i++) {
            text_append(&text, "\n%-36s %s", text_at(get(group, "frames"), i),
                        text_at(get(group, "locations"), i));
        }
        print_element(out, "pre", text);
    }
    fputs("</div>\n", out);
}

static void print_run(FILE *out, const json_t *entry)
{
    const json_t *result = get(entry, "result");
    OWNED char *text =
        text_copy(result ? get_text(result, "explanation") : get_text(entry, "message"));

    EACH (fault, get(result, "faults")) {
        text_append(&text, "\nfault: %s, fired %lld times", get_text(fault, "spec"),
                    (long long)get_int(fault, "fired"));
    }
    fputs("<section class=\"finding\">\n", out);
    print_element(out, "h2", get_text(entry, "name"));
    print_element(out, "pre", text);
    print_element(out, "pre", get_text(entry, "replay"));
    if (json_array_size(get(result, "graph"))) {
        fputs("<h3>Who waits for whom</h3>\n", out);
        draw_graph(out, get(result, "graph"));
    }
    if (json_array_size(get(result, "timeline"))) {
        fputs("<h3>The last events before the failure</h3>\n", out);
        draw_timeline(out, get(result, "timeline"));
    }
    if (json_array_size(get(result, "stacks"))) {
        print_stacks(out, get(result, "stacks"));
    }
    if (*get_text(result, "output")) {
        fputs("<h3>The rank's last output</h3>\n", out);
        print_element(out, "pre", get_text(result, "output"));
    }
    fputs("</section>\n", out);
}

void report_html(FILE *out, const json_t *document)
{
    OWNED_JSON *cases = report_cases(document);

    fputs(head, out);
    if (report_is_sweep(document)) {
        const json_t *coverage = get(document, "coverage");
        fprintf(out,
                "<h1>chaos sweep</h1>\n<p>%lld trials in %.1f s. Findings: %zu. Faults fired at "
                "%zu of the %zu points reached.</p>\n",
                (long long)get_int(document, "trials"), get_real(document, "seconds"),
                json_array_size(get(document, "findings")), json_array_size(get(coverage, "fired")),
                json_array_size(get(coverage, "reached")));
        print_matrix(out, document);
    } else {
        fprintf(out, "<h1>chaos run: %s</h1>\n", verdict_names[verdict_of(document)]);
    }
    EACH (entry, cases) {
        if (get(entry, "replay")) {
            print_run(out, entry);
        }
    }
    fputs("</body></html>\n", out);
}
