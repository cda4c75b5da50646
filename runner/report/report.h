/* Reports. Each format is one file and one row in formats.c. */
#ifndef CHAOS_REPORT_REPORT_H
#define CHAOS_REPORT_REPORT_H

#include "runner/model/sweep.h"

/* One of the two. */
typedef struct {
    const result_t *run;
    const summary_t *sweep;
} document_t;

void report_text(FILE *out, const document_t *document);
void report_json(FILE *out, const document_t *document);
void report_tap(FILE *out, const document_t *document);
void report_junit(FILE *out, const document_t *document);
void report_html(FILE *out, const document_t *document);
void report_trace(FILE *out, const document_t *document);
void report_bats(FILE *out, const document_t *document);
void report_sarif(FILE *out, const document_t *document);
void report_ignore(FILE *out, const document_t *document);

typedef struct {
    const char *name; /* the value of --format */
    void (*write)(FILE *out, const document_t *document);
    bool is_json;
} report_format_t;

extern const report_format_t report_formats[];
extern const size_t report_format_count;

/* A run's report as text, without its list of files. The caller frees it. */
char *report_summary(const result_t *result);
/* The caller frees it. */
char *report_replay_command(const char *schedule);

/* 57 of 57 call sites disturbed; 12 of 12 other matches forced. The caller frees it. */
char *report_coverage(const site_coverage_t *sites);

#endif
