#include "runner/diagnose/numbering.h"

#include "runner/diagnose/pending.h"
#include "runner/diagnose/waits.h"

#include <string.h>

enum { MOST_JOBS = 4, MOST_WORKER_LINES = 4 };

static void add_jobs(const scene_t *scene, char **text)
{
    size_t shown = 0;

    for (int32_t rank = 0; rank < scene->np && shown < MOST_JOBS; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;
        const char *role = head->flags & RANK_WAS_SPAWNED ? "spawned"
                           : head->flags & RANK_SERVES    ? "the server"
                           : scene->schedule->server      ? "a client"
                                                          : NULL;
        int32_t last = head->world_size - 1;

        if (role && head->pid && head->first_rank == rank) {
            text_append(text, shown++ ? "; " : "\n");
            if (last > rank) {
                text_append(text, "ranks %d-%d are %s, as a job of %d", rank, last, role,
                            last - rank + 1);
            } else {
                text_append(text, "rank %d is %s", rank, role);
            }
        }
    }
}

/* Workers are shown counted from 0, in the order in which their process made them. */
static void add_operations(const snapshot_t *snapshot, strings_t *lines)
{
    for (size_t i = 0; i < snapshot->count.ops; i++) {
        const op_entry_t *op = &snapshot->ops[i];
        g_autofree char *line = g_strdup_printf("worker %d waits for ", op->worker - 1);

        if (!op->peer_worker) {
            text_append(&line, op->kind == OP_RECV ? "any sender" : "its peers");
        } else if (op->peer == snapshot->rank.head.rank) {
            text_append(&line, "worker %d", op->peer_worker - 1);
        } else {
            text_append(&line, "worker %d of rank %d", op->peer_worker - 1, op->peer);
        }
        text_append(&line, ": %s%s%s", op_name(op), op->bytes ? ", " : "",
                    op->bytes ? text_bytes(op->bytes).text : "");
        if (op->worker) {
            strings_add_once(lines, line);
        }
    }
}

static void add_loss(const scene_t *scene, int32_t rank, strings_t *lines)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = snapshot->count.events; scene->missing[rank] > 0 && i-- > 0;) {
        const event_t *event = &snapshot->events[i];

        if (event->peer == rank && event->worker && event->peer_worker &&
            scene->missing_kinds[event->message] > 0) {
            strings_add_format(lines, "worker %d waits for worker %d, whose %s has not arrived",
                               event->peer_worker - 1, event->worker - 1,
                               message_title((message_t)event->message));
            return;
        }
    }
}

static void add_workers(const scene_t *scene, int32_t rank, char **text)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    OWNED_STRINGS strings_t lines = {0};

    add_loss(scene, rank, &lines);
    add_operations(snapshot, &lines);
    for (size_t i = 0; snapshot->rank.head.program_threads > 1 && i < snapshot->count.threads;
         i++) {
        const thread_entry_t *thread = &snapshot->threads[i];

        if (thread->tid && thread->worker) {
            strings_add_format(&lines, "a thread polls worker %d     %s",
                               (uint8_t)thread->worker - 1,
                               explain_call_site(scene, rank, thread->tid));
        }
    }
    for (size_t i = 0; i < lines.count && i < MOST_WORKER_LINES; i++) {
        text_append(text, "\nin rank %d, %s", rank, lines.items[i]);
    }
}

/* Not in the program's own output, nor in a SPEC. */
static void rename_ranks(const char *noun, char **text)
{
    g_autoptr(GRegex) word = g_regex_new("^  \\| .*(*SKIP)(*FAIL)|\\brank(?=s?\\b(?![=.]))",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *renamed = g_regex_replace_literal(word, *text, -1, 0, noun, 0, NULL);

    text_replace(text, renamed);
}

void explain_numbering(const scene_t *scene, result_t *result)
{
    int32_t culprit = result->culprits.count ? result->culprits.items[0] : 0;

    if (!scene_has_rank(scene, culprit)) {
        return;
    }
    add_jobs(scene, &result->explanation);
    if (*result->cause && scene_model(scene, culprit)->has_own_workers &&
        scene->ranks[culprit]->rank.head.worker_count > 1) {
        add_workers(scene, culprit, &result->explanation);
    }
    if (scene_model(scene, culprit)->noun) {
        rename_ranks(scene_model(scene, culprit)->noun, &result->explanation);
    }
}
