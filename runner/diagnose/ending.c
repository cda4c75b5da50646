#include "runner/diagnose/ending.h"
#include "runner/base/files.h"
#include "runner/compare/lines.h"
#include "runner/diagnose/collectives.h"
#include "runner/diagnose/frames.h"
#include "runner/diagnose/site.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_LINES 6

enum {
    MOST_SEARCHED_BYTES = 32 << 20,
    SIGNATURE_FRAMES = 3,
    MAX_SHOWN_FIRINGS = 2,
    OUTPUT_LINES = 8,
    MAX_SHOWN_OTHERS = 2
};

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
        return length ? g_strdup_printf("%.*s", length, ending->message)
                      : g_strdup_printf("SIG%s (%s)", name ? name : "?",
                                        name ? strsignal(ending->code) : "?");
    case END_ABORT:
        return g_strdup_printf("%s, code %d", ending->message, ending->code);
    case END_CORRUPT:
        return g_strdup_printf("%.*s", length, ending->message);
    case END_EXIT:
        return ending->code ? g_strdup_printf("exit status %d", ending->code)
                            : g_strdup("exited early, without MPI_Finalize");
    default:
        return g_strdup("killed by a signal that it could not catch");
    }
}

/* Drops what differs from run to run: the values after an assertion, the line
 * number before it, and every other number. */
static char *without_particulars(const char *message)
{
    const char *assertion = strstr(message, "Assertion `");
    const char *end = assertion ? strstr(assertion, "' failed") : NULL;

    if (end) {
        return g_strdup_printf("%.*s", (int)(end + strlen("' failed") - assertion), assertion);
    }
    char *plain = g_strdup(message), *out = plain;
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

static char *signature_of(const scene_t *scene, int32_t rank, const result_t *result,
                          const frames_t *frames)
{
    const ending_t *ending = ending_of(scene, rank);
    g_autofree char *what = describe(scene, rank);
    bool keeps_number = ending->kind == END_EXIT || ending->kind == END_ABORT;
    g_autofree char *plain = keeps_number ? g_strdup(what) : without_particulars(what);
    const frame_t *site = ending->kind == END_ABORT && !site_is_named(&result->site)
                              ? frames_call_site(frames)
                              : NULL;
    g_autofree char *where = ending->kind == END_SIGNAL ? frames_summary(frames, SIGNATURE_FRAMES)
                                                        : g_strdup(site ? site->function : "");

    return g_strdup_printf("%s: %s%s%s", verdict_names[result->verdict], plain,
                           *where ? " in " : "", where);
}

static const thread_entry_t *ended_thread(const scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = 0; i < snapshot->count.threads; i++) {
        if (snapshot->threads[i].tid == ending_of(scene, rank)->tid) {
            return &snapshot->threads[i];
        }
    }
    return NULL;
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
static void add_firings(const scene_t *scene, int32_t failed, char **text, result_t *result)
{
    g_autofree moment_t *moments = NULL;
    size_t count = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        for (size_t i = 0; i < snapshot->count.firings; i++) {
            const firing_entry_t *firing = &snapshot->firings[i];
            double seconds = snapshot_seconds(snapshot, firing->time);
            bool is_related =
                firing->point < MESSAGE_COUNT ? firing->peer == failed : rank == failed;
            if (seconds <= seconds_of_ending(scene, failed) &&
                fault_at(scene->plan->specs[MIN(firing->spec, MAX_SPECS - 1)].fault)->action !=
                    ACTION_CHECK) {
                *APPEND(moments, count) = (moment_t){rank, seconds, firing, is_related};
            }
        }
    }
    sort(moments, count, sizeof(*moments), compare_moments);
    for (size_t i = 0; i < count && i < MAX_SHOWN_FIRINGS; i++) {
        const moment_t *moment = &moments[count - 1 - i];
        g_autofree char *title = scene_spec_title(scene, moment->firing->spec);
        g_autofree char *line =
            g_strdup_printf("%s fired on rank %d at %.3f s, at %s", title, moment->rank,
                            moment->seconds, point_info(moment->firing->point)->name);
        if (moment->firing->peer != NO_PEER) {
            text_append(&line, " to rank %d", moment->firing->peer);
        }
        if (!strings_has(&result->fired_before, line)) {
            strings_add(&result->fired_before, line);
            text_append(text, "\nbefore it: %s", line);
        }
    }
}

/* Groups the ranks that failed on their own, the first one's group first. */
static void add_groups(const scene_t *scene, int32_t first, stack_groups_t *groups)
{
    g_autofree moment_t *moments = NULL;
    g_autoptr(GHashTable) index = frames_new_index();
    size_t count = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (scene->stacks[rank]->ending.count) {
            *APPEND(moments, count) = (moment_t){
                .rank = rank, .seconds = rank == first ? -1e9 : seconds_of_ending(scene, rank)};
        }
    }
    sort(moments, count, sizeof(*moments), compare_moments);
    for (size_t i = 0; i < count; i++) {
        OWNED_FRAMES frames_t frames = frames_of_ending(&scene->stacks[moments[i].rank]->ending);
        stack_group_t *group = frames_group(groups, index, &frames, moments[i].rank);

        if (!group->ending) {
            group->ending = describe(scene, moments[i].rank);
            group->first = moments[i].rank;
        }
    }
    EACH (group, *groups) {
        ranks_sort(&group->ranks);
    }
}

static void add_other_failures(const stack_groups_t *groups, int32_t first, char **text)
{
    for (size_t i = 0; i < groups->count && i <= MAX_SHOWN_OTHERS; i++) {
        const stack_group_t *group = &groups->items[i];
        size_t count = group->ranks.count - (group->first == first);

        if (count && group->first == first) {
            text_append(text, "\n%zu more rank%s failed in the same way", count,
                        count > 1 ? "s" : "");
        } else if (count) {
            text_append(text, "\nthen %zu rank%s failed in %s, first rank %d: %.80s", count,
                        count > 1 ? "s" : "", group->frames.count ? group->frames.items[0] : "??",
                        group->first, group->ending);
        }
    }
}

static void add_truncation(const scene_t *scene, int32_t rank, char **text)
{
    const record_head_t *head = &scene->ranks[rank]->rank.head;
    envelope_t envelope;

    if (!head->truncated.sent) {
        return;
    }
    if (head->truncated.room) {
        text_append(text, "\na receive was truncated: it had room for %" PRIu64 " bytes, and ",
                    head->truncated.room);
    } else {
        text_append(text, "\na receive was truncated: it had no room for the bytes, of which ");
    }
    if (!scene_envelope(scene, rank, head->truncated.tag, UINT64_MAX, &envelope) ||
        envelope.source == NO_PEER) {
        text_append(text, "%" PRIu64 " came", head->truncated.sent);
    } else if (envelope.tag < 0) {
        text_append(text, "rank %d sent %" PRIu64 " inside a collective", envelope.source,
                    head->truncated.sent);
    } else {
        text_append(text, "rank %d sent %" PRIu64 " with tag %d", envelope.source,
                    head->truncated.sent, envelope.tag);
    }
}

static void add_overlap(const scene_t *scene, char **text)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        g_autofree char *overlap = collectives_overlap(scene, rank);

        if (overlap) {
            text_append(text, "\n%s", overlap);
            return;
        }
    }
}

/* A sanitizer's report matters most at its start, where it has the first stack. */
static char *sanitizers_report(const char *path)
{
    g_autofree char *text = file_read(path, MOST_SEARCHED_BYTES, NULL);
    g_autoptr(GRegex) report =
        g_regex_new("^.*(ERROR|WARNING): \\w+Sanitizer.*(\n(?!.* injector/).*){0," G_STRINGIFY(
                        REPORT_LINES) "}",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return text && g_regex_match(report, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

/* Often one rank says what is wrong, and another is the first to exit. */
static char *last_words(const scene_t *scene, int32_t failed)
{
    const ending_t *ending = ending_of(scene, failed);
    g_autofree char *own = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, failed);
    char *words = ending->kind == END_SIGNAL && !ending->code ? sanitizers_report(own) : NULL;

    words = words ? words : file_tail(own, OUTPUT_LINES);
    for (int32_t rank = 0; !*words && rank < scene->np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, rank);

        g_free(words);
        words = file_tail(path, OUTPUT_LINES);
    }
    return words;
}

void explain_ending(const scene_t *scene, int32_t rank, result_t *result)
{
    const char *verdict = verdict_names[result->verdict];
    OWNED_FRAMES frames_t frames = frames_of_ending(&scene->stacks[rank]->ending);
    const frame_t *site = frames_call_site(&frames);
    const thread_entry_t *thread = ended_thread(scene, rank);
    g_autofree char *what = describe(scene, rank);
    char *text = g_strdup_printf("%s: rank %d failed first, at %.3f s%s%s\n%s", verdict, rank,
                                 seconds_of_ending(scene, rank), site ? ", in " : "",
                                 site ? frame_place(site) : "", what);

    add_truncation(scene, rank, &text);
    add_overlap(scene, &text);
    if (thread && ending_is_mpi_error(scene->ranks[rank]) && call_is_collective(thread->call)) {
        g_autofree char *other =
            collectives_counterpart(scene, rank, scene_comm(scene, rank, thread->object));

        text_append(&text, "%s%s", other ? "\n" : "", or_empty(other));
    }
    if (thread && ending_of(scene, rank)->kind == END_ABORT) {
        site_of_thread(scene, rank, thread->tid,
                       thread->call ? call_name(thread->call) : "MPI_Abort", &result->site);
    }
    add_firings(scene, rank, &text, result);
    add_groups(scene, rank, &result->stacks);
    add_other_failures(&result->stacks, rank, &text);
    *PUSH(result->culprits) = rank;
    result->explanation = text;
    result->aborted =
        ending_of(scene, rank)->kind == END_SIGNAL && ending_of(scene, rank)->code == SIGABRT;
    result->signature = signature_of(scene, rank, result, &frames);
    result->output = last_words(scene, rank);
    result->identity.is_general = result->verdict != VERDICT_CRASH;
    result->identity.clue = result->identity.is_general ? text_last_shape(result->output) : NULL;
}
