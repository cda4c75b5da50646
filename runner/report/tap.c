/* The Test Anything Protocol, version 13. */
#include "runner/base/json.h"
#include "runner/report/cases.h"

/* In a description, '#' would start a directive and a new line a new test. */
static void print_description(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        fprintf(out, "%s%c", *c == '#' || *c == '\\' ? "\\" : "", *c < ' ' ? ' ' : *c);
    }
}

/* A JSON string is also a YAML one. */
static void print_field(FILE *out, const char *key, const char *text)
{
    OWNED_JSON *value = json_text(text);

    if (text && *text) {
        fprintf(out, "  %s: ", key);
        json_dumpf(value, out, JSON_ENCODE_ANY);
        fputc('\n', out);
    }
}

void report_tap(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);

    fprintf(out, "TAP version 13\n1..%zu\n", cases.count);
    EACH (entry, cases) {
        bool failed = entry->status == CASE_FAILED || entry->status == CASE_IN_DOUBT;

        fprintf(out, "%s %td - ", failed ? "not ok" : "ok", entry - cases.items + 1);
        print_description(out, entry->name);
        if (entry->status == CASE_SKIPPED) {
            fprintf(out, " # SKIP %s", entry->message);
        }
        fputc('\n', out);
        if (failed) {
            fputs("  ---\n", out);
            print_field(out, "verdict", verdict_names[entry->verdict]);
            print_field(out, "replay", entry->replay);
            print_field(out, "message", entry->message);
            fputs("  ...\n", out);
        }
    }
}
