#include "runner/report/report.h"

void report_json(FILE *out, const document_t *document)
{
    if (document->run) {
        schema_print(out, &result_schema, document->run);
    } else {
        schema_print(out, &summary_schema, document->sweep);
    }
}

const report_format_t report_formats[] = {
    {"text", report_text, false},   {"json", report_json, true},   {"tap", report_tap, false},
    {"junit", report_junit, false}, {"html", report_html, false},  {"trace", report_trace, true},
    {"bats", report_bats, false},   {"sarif", report_sarif, true}, {"ignore", report_ignore, false},
};
const size_t report_format_count = G_N_ELEMENTS(report_formats);
