/* What the formats share. */
#include "runner/diagnose/result.h"
#include "runner/report/report.h"

#include <stdlib.h>

char *report_replay_command(const json_t *result)
{
    OWNED char *path = text_shell_word(get_text(result, "schedule"));
    return text_format("chaos replay %s", path);
}

static json_t *add_case(json_t *cases, const char *name, const char *status)
{
    json_t *entry = add_object(cases);
    put_text(entry, "name", name);
    put_text(entry, "status", status);
    return entry;
}

static void describe_failure(json_t *entry, const json_t *finding, const json_t *result)
{
    OWNED char *replay = report_replay_command(finding);
    OWNED char *summary =
        result ? report_summary(result) : text_copy(get_text(finding, "signature"));

    put_text(entry, "verdict", get_text(finding, "verdict"));
    put_text(entry, "message", summary);
    put_text(entry, "replay", replay);
    put_text(entry, "schedule", get_text(finding, "schedule"));
    json_object_set(entry, "result", (json_t *)result);
}

static void add_sweep_cases(json_t *cases, const json_t *sweep)
{
    EACH (finding, get(sweep, "findings")) {
        problem_t ignored; /* the summary alone still makes a report */
        OWNED_JSON *result = json_open(get_text(finding, "dir"), RESULT_FILE, &ignored);
        if (result) {
            put_text(result, "dir", get_text(finding, "dir"));
        }
        describe_failure(add_case(cases, get_text(finding, "signature"), "failed"), finding,
                         result);
    }
    EACH (row, get(sweep, "table")) {
        const json_t *outcomes = get(row, "outcomes");
        int64_t idle = get_int(outcomes, "not_fired") + get_int(outcomes, "untested");
        OWNED char *name = text_format("%s: %lld trials", get_text(row, "fault"),
                                       (long long)get_int(row, "trials"));
        if (get_int(row, "bugs") == 0) {
            put_text(add_case(cases, name, idle == get_int(row, "trials") ? "skipped" : "ok"),
                     "message", idle == get_int(row, "trials") ? "it never fired" : "");
        }
    }
    if (*get_text(sweep, "untested")) {
        put_text(add_case(cases, "the job passes with no fault", "failed"), "message",
                 get_text(sweep, "untested"));
    }
}

json_t *report_cases(const json_t *document)
{
    json_t *cases = json_array();

    if (report_is_sweep(document)) {
        add_sweep_cases(cases, document);
        return cases;
    }
    verdict_t verdict = verdict_of(document);
    OWNED char *name = text_copy(get_text(document, "job"));
    EACH (fault, get(document, "faults")) {
        text_append(&name, "%s%s", fault_index ? ", " : " under ", get_text(fault, "spec"));
    }
    describe_failure(add_case(cases, name,
                              verdict == VERDICT_PASS   ? "ok"
                              : verdict_is_bad(verdict) ? "failed"
                                                        : "skipped"),
                     document, document);
    return cases;
}

void print_markup(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '&' || *c == '<' || *c == '>' || *c == '"' || *c == '\'') {
            fprintf(out, "&#%d;", *c);
        } else if (c[0] == 0xef && c[1] == 0xbf && c[2] >= 0xbe) {
            fputc('?', out); /* XML has no U+FFFE or U+FFFF */
            c += 2;
        } else {
            fputc(*c < ' ' && *c != '\n' && *c != '\t' ? '?' : *c, out);
        }
    }
}
