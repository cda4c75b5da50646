/* The Test Anything Protocol, version 13. */
#include "runner/report/report.h"

#include <string.h>

/* In a description, '#' would start a directive and a new line a new test. */
static void print_description(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        fprintf(out, "%s%c", *c == '#' || *c == '\\' ? "\\" : "", *c < ' ' ? ' ' : *c);
    }
}

/* A JSON string is also a YAML one. */
static void print_field(FILE *out, const json_t *entry, const char *key)
{
    if (*get_text(entry, key)) {
        fprintf(out, "  %s: ", key);
        json_dumpf(get(entry, key), out, JSON_ENCODE_ANY);
        fputc('\n', out);
    }
}

void report_tap(FILE *out, const json_t *document)
{
    OWNED_JSON *cases = report_cases(document);

    fprintf(out, "TAP version 13\n1..%zu\n", json_array_size(cases));
    EACH (entry, cases) {
        bool failed = text_is(entry, "status", "failed");
        fprintf(out, "%s %zu - ", failed ? "not ok" : "ok", entry_index + 1);
        print_description(out, get_text(entry, "name"));
        fputs(text_is(entry, "status", "skipped") ? " # SKIP nothing was tested\n" : "\n", out);
        if (failed) {
            fputs("  ---\n", out);
            print_field(out, entry, "verdict");
            print_field(out, entry, "replay");
            print_field(out, entry, "message");
            fputs("  ...\n", out);
        }
    }
}
