/* A document as test cases. It is green only if none has failed and none is in doubt. */
#ifndef CHAOS_REPORT_CASES_H
#define CHAOS_REPORT_CASES_H

#include "runner/report/report.h"

typedef enum { CASE_OK, CASE_FAILED, CASE_IN_DOUBT, CASE_SKIPPED } case_status_t;

typedef struct {
    case_status_t status;
    verdict_t verdict;
    char *name, *message;
    char *schedule, *replay;  /* NULL where it stands for no run */
    result_t *result;         /* may be NULL */
    const finding_t *finding; /* the document's; may be NULL */
    bool fails_with_no_fault;
} case_t;

typedef LIST_OF(case_t) cases_t;

cases_t report_cases(const document_t *document);
void cases_clear(cases_t *cases);
#define OWNED_CASES __attribute__((cleanup(cases_clear)))

/* Writes text for XML and HTML, in an element or an attribute. */
void print_markup(FILE *out, const char *text);

#endif
