/* The report on a job in which a rank crashed, aborted or found wrong data. */
#include "runner/base/files.h"
#include "runner/diagnose/explain.h"
#include "runner/diagnose/frames.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_FRAMES = 3, MAX_SHOWN_FIRINGS = 2, OUTPUT_LINES = 4, MAX_SHOWN_OTHERS = 2 };

static const ending_t *ending_of(const scene_t *scene, int32_t rank)
{
    return &scene->ranks[rank]->rank.head.ending;
}

static char *describe(const scene_t *scene, int32_t rank)
{
    const ending_t *ending = ending_of(scene, rank);
    const char *name = ending->kind == END_SIGNAL ? sigabbrev_np(ending->code) : NULL;
    int length = (int)strcspn(ending->message, "\n");

    switch (ending->kind) {
    case END_SIGNAL:
        return length ? text_format("%.*s", length, ending->message)
                      : text_format("SIG%s (%s)", name ? name : "?",
                                    name ? strsignal(ending->code) : "?");
    case END_ABORT:
        return text_format("%s, code %d", ending->message, ending->code);
    case END_CORRUPT:
        return text_format("%.*s", length, ending->message);
    case END_EXIT:
        return ending->code ? text_format("exit status %d", ending->code)
                            : text_copy("exited early, without MPI_Finalize");
    default:
        return text_copy("killed by a signal that it could not catch");
    }
}

/* Drops what differs from run to run: the values after an assertion, the line
 * number before it, and every other number. */
static char *without_particulars(const char *message)
{
    const char *assertion = strstr(message, "Assertion `");
    const char *end = assertion ? strstr(assertion, "' failed") : NULL;

    if (end) {
        return text_format("%.*s", (int)(end + strlen("' failed") - assertion), assertion);
    }
    char *plain = text_copy(message), *out = plain;
    for (const char *c = message; *c;) {
        if (isdigit((unsigned char)*c) && (c == message || !isalnum((unsigned char)c[-1]))) {
            c += strspn(c, "0123456789abcdefx");
            *out++ = 'N';
        } else {
            *out++ = *c++;
        }
    }
    *out = '\0';
    return plain;
}

static char *signature_of(const scene_t *scene, int32_t rank, const char *verdict,
                          const json_t *frames)
{
    const ending_t *ending = ending_of(scene, rank);
    OWNED char *what = describe(scene, rank);
    bool keeps_number = ending->kind == END_EXIT || ending->kind == END_ABORT;
    OWNED char *plain = keeps_number ? text_copy(what) : without_particulars(what);
    const json_t *site = frames_call_site(frames);
    OWNED char *where = ending->kind == END_SIGNAL  ? frames_summary(frames, SIGNATURE_FRAMES)
                        : ending->kind == END_ABORT ? text_copy(get_text(site, "function"))
                                                    : text_copy("");

    return text_format("%s: %s%s%s", verdict, plain, *where ? " in " : "", where);
}

typedef struct {
    int32_t rank;
    double seconds;
    const firing_entry_t *firing;
    bool is_related;
} moment_t;

static int compare_moments(const void *first, const void *second)
{
    const moment_t *a = first, *b = second;
    return a->is_related != b->is_related ? COMPARE(a->is_related, b->is_related)
                                          : COMPARE(a->seconds, b->seconds);
}

static double seconds_of_ending(const scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    return snapshot_seconds(snapshot, ending_of(scene, rank)->kind ? ending_of(scene, rank)->time
                                                                   : snapshot->rank.gone_at);
}

/* The latest first, and before others those at or toward the failing rank. */
static void add_firings(const scene_t *scene, int32_t failed, char **text, json_t *result)
{
    OWNED moment_t *moments = NULL;
    size_t count = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        for (size_t i = 0; i < snapshot->count.firings; i++) {
            const firing_entry_t *firing = &snapshot->firings[i];
            double seconds = snapshot_seconds(snapshot, firing->time);
            bool is_related =
                firing->point < MESSAGE_COUNT ? firing->peer == failed : rank == failed;
            if (seconds <= seconds_of_ending(scene, failed)) {
                *APPEND(moments, count) = (moment_t){rank, seconds, firing, is_related};
            }
        }
    }
    sort(moments, count, sizeof(*moments), compare_moments);
    for (size_t i = 0; i < count && i < MAX_SHOWN_FIRINGS; i++) {
        const moment_t *moment = &moments[count - 1 - i];
        OWNED char *title = scene_spec_title(scene, moment->firing->spec);
        OWNED char *line = text_format("%s fired on rank %d at %.3f s, at %s", title, moment->rank,
                                       moment->seconds, point_table[moment->firing->point].name);
        if (moment->firing->peer != NO_PEER) {
            text_append(&line, " to rank %d", moment->firing->peer);
        }
        add_text(put_array(result, "fired_before"), line);
        text_append(text, "\nbefore it: %s", line);
    }
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

/* Groups the ranks that failed on their own, the first one's group first. */
static void add_groups(const scene_t *scene, int32_t first, json_t *groups)
{
    OWNED moment_t *moments = NULL;
    OWNED_JSON *index = json_object();
    size_t count = 0;

    *APPEND(moments, count) = (moment_t){.rank = first, .seconds = -1e9};
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (rank != first && get(examined_rank(scene->examined, rank), "ending")) {
            *APPEND(moments, count) =
                (moment_t){.rank = rank, .seconds = seconds_of_ending(scene, rank)};
        }
    }
    sort(moments, count, sizeof(*moments), compare_moments);
    for (size_t i = 0; i < count; i++) {
        const json_t *raw = get(examined_rank(scene->examined, moments[i].rank), "ending");
        OWNED_JSON *frames = frames_of_ending(raw);
        json_t *group = raw ? frames_group(groups, index, frames, moments[i].rank) : NULL;
        if (group && !get(group, "ending")) {
            OWNED char *what = describe(scene, moments[i].rank);
            put_text(group, "ending", what);
            put_int(group, "first", moments[i].rank);
        }
    }
    EACH (group, groups) {
        json_t *ranks = get(group, "ranks");
        OWNED int32_t *sorted = zeroed(json_array_size(ranks), sizeof(int32_t));
        EACH (rank, ranks) {
            sorted[rank_index] = (int32_t)json_integer_value(rank);
        }
        sort(sorted, json_array_size(ranks), sizeof(int32_t), compare_ranks);
        EACH (rank, ranks) {
            json_integer_set(rank, sorted[rank_index]);
        }
    }
}

static void add_other_failures(const json_t *groups, int32_t first, char **text)
{
    EACH (group, groups) {
        size_t count = json_array_size(get(group, "ranks")) - (get_int(group, "first") == first);
        if (count == 0 || group_index > MAX_SHOWN_OTHERS) {
            continue;
        }
        if (get_int(group, "first") == first) {
            text_append(text, "\n%zu more rank%s failed in the same way", count,
                        count > 1 ? "s" : "");
        } else {
            text_append(text, "\nthen %zu rank%s failed in %s, first rank %d: %.80s", count,
                        count > 1 ? "s" : "", text_at(get(group, "frames"), 0),
                        (int)get_int(group, "first"), get_text(group, "ending"));
        }
    }
}

void explain_ending(const scene_t *scene, int32_t rank, const char *verdict, json_t *result)
{
    OWNED_JSON *frames = frames_of_ending(get(examined_rank(scene->examined, rank), "ending"));
    OWNED char *what = describe(scene, rank);
    OWNED char *signature = signature_of(scene, rank, verdict, frames);
    OWNED char *path = text_format(OUTPUT_FILE_FORMAT, scene->run_dir, rank);
    OWNED char *output = file_tail(path, OUTPUT_LINES);
    OWNED char *text = text_format("%s: rank %d failed first, at %.3f s\n%s", verdict, rank,
                                   seconds_of_ending(scene, rank), what);

    add_firings(scene, rank, &text, result);
    add_groups(scene, rank, put_array(result, "stacks"));
    add_other_failures(get(result, "stacks"), rank, &text);
    add_int(put_array(result, "culprits"), rank);
    put_text(result, "explanation", text);
    put_text(result, "signature", signature);
    put_text(result, "output", output);
}
