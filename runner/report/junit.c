/* JUnit's XML, as CI servers read it. */
#include "runner/report/report.h"

static size_t count_status(const json_t *cases, const char *status)
{
    size_t count = 0;
    EACH (entry, cases) {
        count += text_is(entry, "status", status);
    }
    return count;
}

static void print_case(FILE *out, const json_t *entry)
{
    const char *output = get_text(get(entry, "result"), "output");

    fputs("    <testcase classname=\"chaos\" name=\"", out);
    print_markup(out, get_text(entry, "name"));
    fputs("\">\n", out);
    if (text_is(entry, "status", "failed")) {
        fputs("      <failure type=\"", out);
        print_markup(out, get_text(entry, "verdict"));
        fputs("\" message=\"", out);
        print_markup(out, get_text(entry, "name"));
        fputs("\">", out);
        print_markup(out, get_text(entry, "message"));
        fputs("\nreplay: ", out);
        print_markup(out, get_text(entry, "replay"));
        fputs("</failure>\n", out);
    } else if (text_is(entry, "status", "skipped")) {
        fputs("      <skipped message=\"", out);
        print_markup(out, get_text(entry, "message"));
        fputs("\"/>\n", out);
    }
    if (*output) {
        fputs("      <system-out>", out);
        print_markup(out, output);
        fputs("</system-out>\n", out);
    }
    fputs("    </testcase>\n", out);
}

void report_junit(FILE *out, const json_t *document)
{
    OWNED_JSON *cases = report_cases(document);

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"chaos\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
            "skipped=\"%zu\" time=\"%.3f\">\n",
            json_array_size(cases), count_status(cases, "failed"), count_status(cases, "skipped"),
            get_real(document, "seconds"));
    EACH (entry, cases) {
        print_case(out, entry);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
