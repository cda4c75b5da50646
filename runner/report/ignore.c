/* A file for --ignore that accepts the findings of a document. */
#include "runner/report/report.h"

static void print_line(FILE *out, const char *lead, const char *text)
{
    g_autofree char *line = g_strdelimit(g_strconcat(lead, text, NULL), "\r\n", ' ');

    fprintf(out, "%s\n", line);
}

static void print_finding(FILE *out, const site_name_t *site, const char *signature)
{
    g_autofree char *place = site_is_named(site) ? site_name_text(site) : NULL;

    fputc('\n', out);
    if (place) {
        print_line(out, "# ", place);
    }
    print_line(out, "", signature);
}

void report_ignore(FILE *out, const document_t *document)
{
    fputs("# Findings that `chaos sweep --ignore THIS_FILE` keeps out of its exit code.\n", out);
    if (document->run) {
        if (verdict_is_bad(document->run->verdict)) {
            print_finding(out, &document->run->site, document->run->signature);
        }
        return;
    }
    EACH (finding, document->sweep->findings) {
        print_finding(out, &finding->site, finding->signature);
        EACH (signature, finding->other_signatures) {
            print_line(out, "", *signature);
        }
    }
}
