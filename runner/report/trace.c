/* The Trace Event format, which Perfetto opens: a track for each rank, a slice
 * for each message, a mark for each fault, and arrows from RTS to ATS. */
#include "runner/base/json.h"
#include "runner/report/cases.h"
#include "runner/watch/records.h"

#include <inttypes.h>

#define SLICE_MICROSECONDS 0.5

typedef struct {
    double microseconds, duration;
    int32_t rank;
    const event_t *event;
} moment_t;

/* Events are written one by one: as one document they would fill gigabytes. */
typedef struct {
    FILE *out;
    json_t *event; /* the latest, which its maker may still add to */
    int64_t count;
    int process;
} trace_t;

static void write_event(trace_t *trace)
{
    if (trace->event) {
        g_autofree char *text = json_dumps(trace->event, JSON_COMPACT | JSON_REAL_PRECISION(13));
        fprintf(trace->out, "%s\n%s", trace->count++ ? "," : "", text);
        json_decref(trace->event);
    }
}

static json_t *add_event(trace_t *trace, const char *phase, const char *name, const char *category,
                         int32_t rank, double microseconds)
{
    write_event(trace);
    json_t *event = trace->event = json_object();
    put_text(event, "ph", phase);
    put_text(event, "name", name);
    put_text(event, "cat", category);
    put_int(event, "pid", trace->process);
    put_int(event, "tid", (int64_t)trace->process * MAX_RANKS + rank);
    put_real(event, "ts", microseconds);
    return event;
}

static void add_arrow(trace_t *trace, const char *name, const moment_t *from, const moment_t *to)
{
    int64_t id = trace->count;

    put_int(add_event(trace, "s", name, "rendezvous", from->rank, from->microseconds), "id", id);
    json_t *end = add_event(trace, "f", name, "rendezvous", to->rank, to->microseconds);
    put_int(end, "id", id);
    put_text(end, "bp", "e");
}

/* A rendezvous is known by its sender and request; ids are used again later. */
static void add_arrows(trace_t *trace, const moment_t *moments, size_t count)
{
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < count; i++) {
        const event_t *event = moments[i].event;
        bool is_reply = event->message == MESSAGE_ATS || event->message == MESSAGE_RTR;
        bool is_sent = event->kind == EVENT_SENT;
        char key[48];

        if (!is_reply && !(event->message == MESSAGE_RTS && is_sent)) {
            continue;
        }
        snprintf(key, sizeof(key), "%d %" PRIx64,
                 is_reply && is_sent ? event->peer : moments[i].rank, event->id);
        const moment_t *before = is_reply ? g_hash_table_lookup(latest, key) : NULL;
        if (before) {
            g_autofree char *name =
                g_strdup_printf("%s to %s", message_title(before->event->message),
                                is_sent ? message_title(event->message) : "its arrival");
            add_arrow(trace, name, before, &moments[i]);
        }
        if (is_sent) {
            g_hash_table_insert(latest, g_strdup(key), (void *)&moments[i]);
        }
    }
}

static void add_marks(trace_t *trace, const snapshot_t *snapshot, const result_t *result)
{
    const record_head_t *head = &snapshot->rank.head;
    g_autofree char *name = g_strdup_printf("rank %d", head->rank);

    put_text(put_object(add_event(trace, "M", "thread_name", "", head->rank, 0), "args"), "name",
             name);
    for (size_t i = 0; i < snapshot->count.firings; i++) {
        const firing_entry_t *firing = &snapshot->firings[i];
        json_t *mark = add_event(
            trace, "i",
            firing->spec < result->faults.count ? result->faults.items[firing->spec].spec : "",
            "fault", head->rank, 1e6 * snapshot_seconds(snapshot, firing->time));
        put_text(mark, "s", "t");
        put_text(put_object(mark, "args"), "point", point_info(firing->point)->name);
    }
    if (ending_is_bad(head->ending.kind, head->ending.code)) {
        json_t *mark = add_event(trace, "i", "failure", "failure", head->rank,
                                 1e6 * snapshot_seconds(snapshot, head->ending.time));
        put_text(mark, "s", "t");
        put_text(put_object(mark, "args"), "message", head->ending.message);
    }
}

static int compare_moments(const void *a, const void *b)
{
    return COMPARE(((const moment_t *)a)->microseconds, ((const moment_t *)b)->microseconds);
}

/* Perfetto drops a slice that overlaps another on its track, and its arrows with it. */
static void keep_apart(moment_t *moments, size_t first, size_t end)
{
    if (end - first > 1) {
        sort(moments + first, end - first, sizeof(*moments), compare_moments);
    }
    for (size_t i = first; i + 1 < end; i++) {
        double room = (moments[i + 1].microseconds - moments[i].microseconds) / 2;
        moments[i].duration = room < moments[i].duration ? room : moments[i].duration;
    }
}

static void add_run(trace_t *trace, const char *title, const result_t *result)
{
    g_autofree char *path = g_strdup_printf("%s/" RECORDS_FILE, result->dir);
    g_autofree moment_t *moments = NULL;
    size_t count = 0;
    snapshots_t snapshots = {0};
    problem_t problem;

    put_text(put_object(add_event(trace, "M", "process_name", "", 0, 0), "args"), "name",
             snapshots_load(path, &snapshots, &problem) ? title : problem.text);
    for (const snapshot_t *snapshot = snapshots.items;
         snapshot && snapshot < snapshots.items + snapshots.count; snapshot++) {
        add_marks(trace, snapshot, result);
        for (size_t i = 0; i < snapshot->count.events; i++) {
            *APPEND(moments, count) =
                (moment_t){1e6 * snapshot_seconds(snapshot, snapshot->events[i].time),
                           SLICE_MICROSECONDS, snapshot->rank.head.rank, &snapshot->events[i]};
        }
        keep_apart(moments, count - snapshot->count.events, count);
    }
    sort(moments, count, sizeof(*moments), compare_moments);
    for (size_t i = 0; i < count; i++) {
        const event_t *event = moments[i].event;
        g_autofree char *name = g_strdup_printf(
            "%s %s", event->kind == EVENT_SENT ? "send" : "receive", message_title(event->message));
        json_t *slice =
            add_event(trace, "X", name, "message", moments[i].rank, moments[i].microseconds);
        put_real(slice, "dur", moments[i].duration);
        put_int(put_object(slice, "args"), "bytes", (int64_t)(event->bytes & INT64_MAX));
        if (event->peer != NO_PEER) {
            put_int(put_object(slice, "args"), "peer", event->peer);
        }
    }
    add_arrows(trace, moments, count);
    snapshots_clear(&snapshots);
}

void report_trace(FILE *out, const document_t *document)
{
    OWNED_CASES cases_t cases = report_cases(document);
    trace_t trace = {.out = out};

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    EACH (entry, cases) {
        if (entry->result) {
            trace.process++;
            add_run(&trace, entry->name, entry->result);
        } else if (entry->status == CASE_FAILED || entry->status == CASE_IN_DOUBT) {
            trace.process++;
            put_text(put_object(add_event(&trace, "M", "process_name", "", 0, 0), "args"), "name",
                     entry->message);
        }
    }
    write_event(&trace);
    fputs("\n]}\n", out);
}
