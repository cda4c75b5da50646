#include "runner/diagnose/recovery.h"

#include "protocol/outage.h"
#include "runner/base/files.h"
#include "runner/diagnose/frames.h"

enum {
    MOST_LOG_BYTES = 16 << 20,
    MOST_OUTAGES = 64,
    SHOWN_OUTAGES = 3,
    SHOWN_FRAMES = 3,
    SIGNED_FRAMES = 2
};

#define NOT_SEEN (-1.0)

/* The launcher ends an MPI job, and the job is back when all its ranks have started again. */
static void take_earlier(const scene_t *scene, result_t *result)
{
    const result_t *earlier = scene->earlier;
    double back = 0;

    result->restarts = earlier->restarts + 1;
    result->launched = earlier->launched + earlier->seconds;
    for (int32_t rank = 0; rank < scene->np && back != NOT_SEEN; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;

        back = head->flags & RANK_HAS_WORKER
                   ? MAX(back, snapshot_seconds(scene->ranks[rank], head->start_time))
                   : NOT_SEEN;
    }
    EACH (old, earlier->outages) {
        outage_report_t *outage = PUSH(result->outages);

        *outage = *old;
        outage->fault = g_strdup(old->fault);
        outage->to_notice = old->to_notice < 0 ? result->launched - old->began : old->to_notice;
        outage->to_recover = old->to_recover < 0 && back != NOT_SEEN
                                 ? result->launched + back - old->began
                                 : old->to_recover;
    }
}

static void take_step(const scene_t *scene, const outage_entry_t *entry, size_t first,
                      result_t *result)
{
    double time = result->launched + snapshot_seconds(scene->ranks[entry->rank], entry->time);

    if (entry->step <= OUTAGE_KILLED && result->outages.count < MOST_OUTAGES) {
        const char *fault = entry->spec < scene->plan->spec_count
                                ? fault_at(scene->plan->specs[entry->spec].fault)->name
                                : "an abort of UCX";

        *PUSH(result->outages) =
            (outage_report_t){entry->rank, g_strdup(fault), time, NOT_SEEN, NOT_SEEN, NO_PEER};
    }
    result->restarts += entry->step == OUTAGE_RESTARTED;
    for (size_t i = first; i < result->outages.count; i++) {
        outage_report_t *outage = &result->outages.items[i];

        if (entry->step == OUTAGE_NOTICED && outage->to_notice < 0 && outage->to_recover < 0) {
            outage->to_notice = time - outage->began;
            outage->noticed_by = entry->rank;
        }
        /* Other ranks may never have stopped. */
        if (entry->step == OUTAGE_RESUMED && entry->rank == outage->rank &&
            outage->to_recover < 0) {
            outage->to_recover = time - outage->began;
        }
    }
}

void recovery_add_outages(const scene_t *scene, result_t *result)
{
    g_autofree char *path = g_build_filename(scene->run_dir, OUTAGES_FILE, NULL);
    size_t size = 0;
    g_autofree outage_entry_t *entries = (outage_entry_t *)file_read(path, MOST_LOG_BYTES, &size);

    if (scene->earlier) {
        take_earlier(scene, result);
    }

    size_t first = result->outages.count;
    for (size_t i = 0; entries && i < size / sizeof(*entries); i++) {
        if (scene_has_rank(scene, entries[i].rank)) {
            take_step(scene, &entries[i], first, result);
        }
    }
    /* Messages may go on arriving while a job dies. */
    for (size_t i = first; result->awaits_restart && i < result->outages.count; i++) {
        result->outages.items[i].to_recover = NOT_SEEN;
    }
}

static void add_outage(const outage_report_t *outage, const result_t *result, char **text)
{
    text_append(text, "\noutage: %s struck rank %d at %.3f s", outage->fault, outage->rank,
                outage->began);
    if (outage->to_notice >= 0 && outage->noticed_by >= 0) {
        text_append(text, "; rank %d noticed after %.3f s", outage->noticed_by, outage->to_notice);
    } else if (outage->to_notice >= 0) {
        text_append(text, "; the job ended after %.3f s", outage->to_notice);
    }
    if (outage->to_recover >= 0) {
        text_append(text, "; %s after %.3f s",
                    verdict_is_good(result->verdict) ? "recovered" : "it ran again",
                    outage->to_recover);
    }
}

/* A server may rightly wait for its next client, so any other process comes first. */
static int32_t find_waiter(const scene_t *scene)
{
    int32_t found = NO_PEER;

    for (int32_t rank = scene->np - 1; rank >= 0; rank--) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;

        if (head->handles_peer_errors && scene_state(scene, rank) == STATE_WAITING &&
            (found == NO_PEER || !(head->flags & RANK_SERVES))) {
            found = rank;
        }
    }
    return found;
}

static void name_site(const frame_t *frame, site_name_t *site)
{
    schema_clear(&site_name_schema, site);
    *site = (site_name_t){.id = g_strdup(frame_place(frame)),
                          .call = g_strdup("ucp_worker_progress"),
                          .place = g_strdup(frame_place(frame)),
                          .function = g_strdup(frame->function),
                          .file = g_strdup(frame->file),
                          .line = frame->line};
    schema_fill(&site_name_schema, site);
}

/* The innermost of its own frames is often a helper that only polls, so a few are named. */
static void blame_waiter(const scene_t *scene, int32_t rank, result_t *result)
{
    OWNED_FRAMES frames_t frames =
        scene->stacks[rank]->threads.count
            ? frames_of_thread(&scene->stacks[rank]->threads.items->frames)
            : (frames_t){0};
    const frame_t *first = frames_call_site(&frames);
    g_autofree char *rest = g_strdup(strchr(result->explanation, '\n'));
    char *text = g_strdup_printf("hang: rank %d did not recover from %s; no progress for %.1f s",
                                 rank, result->outages.items[result->outages.count - 1].fault,
                                 scene->quiet_seconds);

    text_replace(&result->signature, "hang: no recovery");
    for (size_t i = 0; first && i < SHOWN_FRAMES && first + i < frames.items + frames.count; i++) {
        text_append(&text, "%s %s (%s)", i ? ", called from" : "\nit waits in", first[i].function,
                    frame_place(first + i));
        if (i < SIGNED_FRAMES) {
            text_append(&result->signature, " %s %s", i ? "<" : "in", first[i].function);
        }
    }
    if (first) {
        name_site(first, &result->site);
    }
    text_append(&text,
                "\nusual fix: end each wait when the endpoint's error handler has been called, or "
                "after a time%s",
                or_empty(rest));
    g_free(result->explanation);
    result->explanation = text;
    result->culprits.count = 0;
    *PUSH(result->culprits) = rank;
}

void explain_recovery(const scene_t *scene, result_t *result)
{
    bool has_passed = result->outages.count && result->verdict == VERDICT_HANG && result->bug;
    int32_t waiter = has_passed ? find_waiter(scene) : NO_PEER;

    if (waiter != NO_PEER) {
        blame_waiter(scene, waiter, result);
    }
    for (size_t i = 0; i < result->outages.count && i < SHOWN_OUTAGES; i++) {
        add_outage(&result->outages.items[i], result, &result->explanation);
    }
    if (result->outages.count > SHOWN_OUTAGES) {
        text_append(&result->explanation, "\nand %zu more outages",
                    result->outages.count - SHOWN_OUTAGES);
    }
    if (scene->schedule->must_recover == true && result->bug && result->outages.count &&
        waiter == NO_PEER) {
        text_append(&result->explanation,
                    result->culprits.count ? "\nrank %d did not recover"
                                           : "\nthe job did not recover",
                    result->culprits.count ? result->culprits.items[0] : 0);
        if (result->restarts) {
            text_append(&result->explanation, ", after %d restart%s", result->restarts,
                        result->restarts > 1 ? "s" : "");
        }
    }
}

/* The timeline counts from the latest launch. */
void recovery_add_timeline(result_t *result)
{
    EACH (outage, result->outages) {
        double began = outage->began - result->launched;

        *PUSH(result->timeline) =
            (timeline_entry_t){outage->rank, NO_PEER, began, MOMENT_DOWN, g_strdup(outage->fault)};
        if (outage->noticed_by >= 0) {
            *PUSH(result->timeline) =
                (timeline_entry_t){outage->noticed_by, outage->rank, began + outage->to_notice,
                                   MOMENT_NOTICED, g_strdup(outage->fault)};
        }
        if (outage->to_recover >= 0) {
            *PUSH(result->timeline) =
                (timeline_entry_t){outage->rank, NO_PEER, began + outage->to_recover,
                                   MOMENT_RECOVERED, g_strdup(outage->fault)};
        }
    }
}
