#include "runner/report/cases.h"

static case_t *add_case(cases_t *cases, const char *name, case_status_t status, const char *message)
{
    case_t *entry = PUSH(*cases);

    *entry = (case_t){.status = status,
                      .verdict = VERDICT_UNTESTED,
                      .name = g_strdup(name),
                      .message = g_strdup(message)};
    return entry;
}

/* Takes the result over. */
static void attach_run(case_t *entry, verdict_t verdict, const char *schedule, result_t *result)
{
    entry->verdict = verdict;
    entry->schedule = g_strdup(schedule);
    entry->replay = *schedule ? report_replay_command(schedule) : g_strdup("");
    entry->result = result;
    if (result) {
        g_free(entry->message);
        entry->message = report_summary(result);
    }
}

static void add_sweep_cases(cases_t *cases, const summary_t *sweep)
{
    EACH (finding, sweep->findings) {
        problem_t ignored; /* the summary alone still makes a report */
        case_t *entry =
            add_case(cases, finding->signature, finding->ignored ? CASE_SKIPPED : CASE_FAILED,
                     finding->explanation);

        attach_run(entry, finding->verdict, finding->schedule,
                   *finding->dir ? result_load(finding->dir, &ignored) : NULL);
        entry->finding = finding;
        entry->fails_with_no_fault = finding->control_failures > 0;
        if (finding->ignored) {
            text_replace(&entry->message, "a finding that --ignore names");
        }
    }
    EACH (row, sweep->table) {
        bool is_idle =
            row->tally.outcomes[VERDICT_NOT_FIRED] + row->tally.outcomes[VERDICT_UNTESTED] ==
            row->tally.trials;
        g_autofree char *name =
            g_strdup_printf("%s: %lld trials", row->fault, (long long)row->tally.trials);

        if (row->tally.bugs == 0) {
            add_case(cases, name, is_idle ? CASE_SKIPPED : CASE_OK,
                     is_idle ? "it never fired" : "");
        }
    }
    EACH (fault, sweep->left_out) {
        add_case(cases, *fault, CASE_SKIPPED, "the sweep ended before it was tried");
    }
    EACH (doubt, sweep->doubts) {
        add_case(cases,
                 g_strcmp0(*doubt, sweep->untested) == 0 ? "the job passes with no fault"
                                                         : "the sweep can tell",
                 CASE_IN_DOUBT, *doubt);
    }
}

cases_t report_cases(const document_t *document)
{
    const result_t *run = document->run;
    cases_t cases = {0};

    if (!run) {
        add_sweep_cases(&cases, document->sweep);
        return cases;
    }

    g_autofree char *name = g_strdup(run->job);
    EACH (fault, run->faults) {
        text_append(&name, "%s%s", fault == run->faults.items ? " under " : ", ", fault->spec);
    }
    attach_run(add_case(&cases, name,
                        run->verdict == VERDICT_PASS   ? CASE_OK
                        : verdict_is_bad(run->verdict) ? CASE_FAILED
                                                       : CASE_IN_DOUBT,
                        ""),
               run->verdict, run->schedule, result_copy(run));
    return cases;
}

void cases_clear(cases_t *cases)
{
    EACH (entry, *cases) {
        g_free(entry->name);
        g_free(entry->message);
        g_free(entry->schedule);
        g_free(entry->replay);
        result_free(entry->result);
    }
    g_free(cases->items);
}

void print_markup(FILE *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    for (const unsigned char *c = (const unsigned char *)valid; *c; c++) {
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
