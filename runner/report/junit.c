/* JUnit's XML, as CI servers read it. */
#include "runner/report/cases.h"

static size_t count_status(const cases_t *cases, case_status_t status)
{
    size_t count = 0;

    EACH (entry, *cases) {
        count += entry->status == status;
    }
    return count;
}

static void print_case(FILE *out, const case_t *entry)
{
    fputs("    <testcase classname=\"chaos\" name=\"", out);
    print_markup(out, entry->name);
    fputs("\">\n", out);
    if (entry->status == CASE_FAILED || entry->status == CASE_IN_DOUBT) {
        fprintf(out, "      <failure type=\"%s\" message=\"", verdict_names[entry->verdict]);
        print_markup(out, entry->name);
        fputs(entry->status == CASE_IN_DOUBT ? "\">cannot tell: " : "\">", out);
        print_markup(out, entry->message);
        fputs(*or_empty(entry->replay) ? "\nreplay: " : "", out);
        print_markup(out, or_empty(entry->replay));
        fputs("</failure>\n", out);
    } else if (entry->status == CASE_SKIPPED) {
        fputs("      <skipped message=\"", out);
        print_markup(out, entry->message);
        fputs("\"/>\n", out);
    }
    if (entry->result && *entry->result->output) {
        fputs("      <system-out>", out);
        print_markup(out, entry->result->output);
        fputs("</system-out>\n", out);
    }
    fputs("    </testcase>\n", out);
}

void report_junit(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"chaos\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\" time=\"%.3f\">\n",
            cases.count, count_status(&cases, CASE_FAILED) + count_status(&cases, CASE_IN_DOUBT),
            count_status(&cases, CASE_SKIPPED),
            document->run ? document->run->seconds : document->sweep->seconds);
    EACH (entry, cases) {
        print_case(out, entry);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
