/* Reports. Each format is one file, and reads only a stored document: a run's
 * result or a sweep's summary. */
#ifndef CHAOS_REPORT_REPORT_H
#define CHAOS_REPORT_REPORT_H

#include "runner/base/json.h"

void report_text(FILE *out, const json_t *document);
void report_tap(FILE *out, const json_t *document);
void report_junit(FILE *out, const json_t *document);
void report_html(FILE *out, const json_t *document);
void report_trace(FILE *out, const json_t *document);
void report_bats(FILE *out, const json_t *document);

enum { REPORT_FORMAT_COUNT = 7 };
/* Side by side: the values of --format, and what writes each. */
extern const char *const report_format_names[REPORT_FORMAT_COUNT];
extern void (*const report_writers[REPORT_FORMAT_COUNT])(FILE *out, const json_t *document);

static inline bool report_is_sweep(const json_t *document)
{
    return get(document, "findings") != NULL;
}

/* The document as test cases, each with `name`, `status` (ok, failed or
 * skipped), `verdict`, `message`, `replay` and the run's own `result`. */
json_t *report_cases(const json_t *document);

/* The caller frees it. */
char *report_replay_command(const json_t *result);

/* A run's report as text, without its list of files. The caller frees it. */
char *report_summary(const json_t *result);

/* Writes text for XML and HTML, in an element or an attribute. */
void print_markup(FILE *out, const char *text);

#endif
