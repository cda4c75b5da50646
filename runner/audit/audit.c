#include "runner/audit/audit.h"

#include "runner/audit/order.h"

#include <string.h>

static void name_site(const scene_t *scene, act_t act, uint64_t address, const char *call,
                      site_name_t *name)
{
    uint64_t offset;
    const char *module = trace_module(act.trace, address, &offset);

    if (module) {
        scene->describe_site(module, offset, name);
        text_replace(&name->call, call);
    }
}

static void add_place(const scene_t *scene, const char *lead, act_t act, char **text)
{
    site_name_t site = {0};

    name_site(scene, act, act.event->site, trace_name_of(act.event), &site);
    text_append(text, "%s", lead);
    site_name_append(&site, trace_name_of(act.event), act.trace->rank, text);
    schema_clear(&site_name_schema, &site);
}

/* `call` is filled in as the event of the operation, which the trace does not have. */
static bool find_early_load(traces_t *traces, trace_event_t *call, breach_report_t *report)
{
    EACH (trace, *traces) {
        EACH_EVENT(event, trace)
        {
            if (event->kind == TRACE_EARLY_LOAD && !trace_memory_use(trace, event).may_be_idle) {
                *call = (trace_event_t){.call = event->call, .site = event->object};
                *report = (breach_report_t){
                    {trace, call},
                    {trace, event},
                    g_strdup_printf("the buffer of %s was read while the operation was pending",
                                    call_name(event->call)),
                    NULL,
                    "the standard forbids this",
                    "complete the operation before its buffer is read"};
                return true;
            }
        }
    }
    return false;
}

static void conclude(const scene_t *scene, const breach_report_t *report, result_t *result)
{
    g_autofree char *text =
        g_strdup_printf("%s%s%s\n%s; ", report->what, report->particulars ? ": " : "",
                        or_empty(report->particulars), report->breach);

    add_place(scene, "the operation is the ", report->call, &text);
    add_place(scene, "\nthe other is the ", report->other, &text);
    text_append(&text, "\nusual fix: %s", report->remedy);
    if (verdict_is_good(result->verdict)) {
        result_conclude(result, VERDICT_CORRUPT, text);
        g_free(result->signature);
        result->signature = g_strconcat("corrupt: ", report->what, NULL);
        result->bug = result->class != CLASS_VIOLATION;
        *PUSH(result->culprits) = report->call.trace->rank;
        name_site(scene, report->call, report->call.event->site, trace_name_of(report->call.event),
                  &result->site);
        result->identity.is_general = false;
    } else {
        text_append(&result->explanation, "\nbefore that, %s", text);
    }
    result->is_explained = true;
}

/* The rank that finds such a message does not know where it was sent. */
static void add_unreceived(const scene_t *scene, const matching_t *matching, result_t *result)
{
    const act_t *first = NULL;
    size_t count = 0;

    EACH (send, matching->unreceived) {
        first = send->event->tag >= 0 && (!first || send->event->time < first->event->time) ? send
                                                                                            : first;
    }
    EACH (send, matching->unreceived) {
        count += first && send->trace == first->trace && send->event->site == first->event->site;
    }
    if (first) {
        add_place(scene, "\nthe first that nobody received came from the ", *first,
                  &result->explanation);
        text_append(&result->explanation, ", which left %zu", count);
    }
}

static void add_limits(const traces_t *traces, order_outcome_t outcome, result_t *result)
{
    bool is_cut = false;

    EACH (trace, *traces) {
        is_cut = is_cut || trace->head.is_cut;
    }
    if (outcome == ORDER_UNFINISHED) {
        strings_add_once(
            &result->doubts,
            "only the start of the job was searched for races in windows: a rank has room for 4 "
            "million events, and the search for 8 million stretches of bytes");
    } else if (is_cut) {
        strings_add_once(&result->listed,
                         "types and freed sends were judged only at the start of the job: a "
                         "rank has room for 4 million events");
    }
    if (outcome == ORDER_NO_RACE && traces->items->is_of_several_hosts) {
        strings_add_once(
            &result->listed,
            "on several hosts, accesses under locks are held only against those of the same rank");
    }
}

/* What some rank has found itself, or NULL. */
static const remark_t *find_violation(const scene_t *scene)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const remark_t *remark = &scene->ranks[rank]->rank.head.remarks[REMARK_VIOLATION];

        if (remark->time) {
            return remark;
        }
    }
    return NULL;
}

void audit_judge(const scene_t *scene, bool is_trial, result_t *result)
{
    __attribute__((cleanup(traces_clear))) traces_t traces = traces_take(scene->run_dir);
    const remark_t *violation = find_violation(scene);
    bool is_good = verdict_is_good(result->verdict);

    /* A failure may have cut a rank's events short, or left them out. A sweep has trials with legal
     * faults alone. */
    if (traces.count && is_good && result->fired && result->class != CLASS_LEGAL && !is_trial) {
        strings_add_once(&result->doubts,
                         "types, early loads and races in windows were not judged, since a fault "
                         "that is not legal has fired; run the audit without it");
    }
    /* A rank that has found a violation has mostly said all that matters. */
    if (!traces.count || (!is_good && !verdict_is_bad(result->verdict)) ||
        result->class != CLASS_LEGAL || (violation && violation->spec != BREACH_UNRECEIVED)) {
        return;
    }

    __attribute__((cleanup(matching_clear))) matching_t matching = matching_create(&traces);
    breach_report_t report = {0};
    trace_event_t call;
    order_outcome_t outcome = ORDER_NO_WINDOWS;

    if (violation) {
        add_unreceived(scene, &matching, result);
    } else if (find_early_load(&traces, &call, &report) ||
               matching_find_mismatch(&matching, &traces, &report) ||
               (outcome = order_find_race(&traces, &matching, &report)) == ORDER_RACE) {
        conclude(scene, &report, result);
    } else if (is_good) {
        add_limits(&traces, outcome, result);
    }
    g_free(report.what);
    g_free(report.particulars);
}

bool audit_applies(const schedule_t *schedule)
{
    return schedule_find(schedule, "audit_mpi") || schedule_find(schedule, "watch_memory");
}
