#include "runner/report/report.h"

const char *const report_format_names[] = {"text", "json", "tap", "junit", "html", "trace", "bats"};

void (*const report_writers[])(FILE *, const json_t *) = {
    report_text, json_print, report_tap, report_junit, report_html, report_trace, report_bats};
