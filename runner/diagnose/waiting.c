#include "runner/diagnose/waiting.h"

#include "runner/base/files.h"
#include "runner/diagnose/culprit.h"
#include "runner/diagnose/frames.h"
#include "runner/diagnose/pending.h"
#include "runner/diagnose/site.h"

#include <stdlib.h>
#include <string.h>

/* So that the report fits one screen; result.json has the rest. */
enum { MAX_SHOWN_CULPRITS = 4, MAX_SHOWN_GROUPS = 3, MAX_SHOWN_LIST = 48, OUTPUT_LINES = 4 };

static char *describe_wait(const wait_t *wait)
{
    char *text = g_strdup(call_name(wait->call));
    /* MPICH's own shared memory makes no UCP request, so there only the call says what it is. */
    call_kind_t kind = wait->awaiting == AWAIT_OTHERS ? call_kind(wait->call) : KIND_NONE;
    bool is_receive = wait->op ? wait->op->kind == OP_RECV
                               : wait->awaiting == AWAIT_MESSAGE || kind == KIND_RECEIVE;
    bool is_send = op_is_send(wait->op) || wait->awaiting == AWAIT_RECEIVE || kind == KIND_SEND;
    bool has_bytes = wait->op && wait->op->bytes && wait->op->bytes < UINT64_C(1) << 60;

    if (wait->request && wait->request->call) {
        text_append(&text, " for %s", call_name(wait->request->call));
    }
    if (wait_is_joint(wait)) {
        return text;
    }
    if (has_bytes || wait->peer != NO_PEER || (is_receive && wait->tag != NO_TAG)) {
        text_append(&text, ",%s%s", has_bytes ? " " : "",
                    has_bytes ? text_bytes(wait->op->bytes).text : "");
    }
    if (wait->peer != NO_PEER) {
        text_append(&text, " %s rank %d", is_receive ? "from" : is_send ? "to" : "on", wait->peer);
    } else if (is_receive && wait->tag != NO_TAG) { /* without the shim, nothing is known */
        text_append(&text, " from any rank");
    }
    if (wait->tag == ANY_TAG) {
        text_append(&text, ", any tag");
    } else if (wait->tag != NO_TAG) {
        text_append(&text, ", tag %d", wait->tag);
    }
    if (kind != KIND_SEND && kind != KIND_RECEIVE) {
        text_append(&text, ", waits for %s %s", wait->awaiting == AWAIT_RECEIVE ? "a" : "the",
                    wait_awaiting_name(wait));
    }
    return text;
}

static void add_culprit(const blame_t *blame, int32_t rank, char **text)
{
    const scene_t *scene = blame->scene;
    const wait_t *wait = blame->key_wait[rank];
    cause_t cause = blame->causes[rank];
    g_autofree char *label = g_strdup_printf("rank %d  ", rank);
    g_autofree char *indent = g_strdup_printf("%*s", (int)strlen(label), "");
    const char *where = explain_call_site(scene, rank, wait ? wait->tid : 0);
    const char *posted_at =
        wait && wait->request ? scene_site(scene, rank, wait->request->site) : "";
    g_autofree char *why = explain_culprit(blame, rank, indent);
    g_autofree char *doing =
        !wait ? g_strdup(state_is_gone(scene_state(scene, rank)) ? "gone" : "outside MPI")
        : cause <= CAUSE_BLOCKED
            ? g_strdup_printf("%s in %s", cause == CAUSE_STALLED ? "stalled" : "stopped",
                              call_name(wait->call))
            : describe_wait(wait);

    text_append(text, "%s%s%s%s%s%s\n%s", label, doing, *where ? "     " : "", where,
                *posted_at ? ", posted at " : "", posted_at, why);
}

static char *shortened_list(const int32_t *ranks, size_t count)
{
    char *list = text_rank_list(ranks, count);
    if (strlen(list) > MAX_SHOWN_LIST) {
        list[MAX_SHOWN_LIST] = '\0';
        *strrchr(list, ',') = '\0';
        text_append(&list, ",...");
    }
    return list;
}

static void add_followers(const blame_t *blame, const char *culprits, char **text)
{
    int32_t np = blame->scene->np;
    g_autofree int32_t *ranks = g_malloc0_n((size_t)np, sizeof(int32_t));
    size_t shown = 0, left_out = 0;

    for (unsigned call = CALL_nothing + 1; call < CALL_COUNT; call++) {
        size_t count = 0;
        for (int32_t rank = 0; rank < np; rank++) {
            if (!blame->causes[rank] && blame->key_wait[rank] &&
                blame->key_wait[rank]->call == call) {
                ranks[count++] = rank;
            }
        }
        if (count == 0 || shown++ >= MAX_SHOWN_GROUPS) {
            left_out += count;
            continue;
        }
        g_autofree char *list = shortened_list(ranks, count);
        g_autofree char *one = count == 1 ? describe_wait(blame->key_wait[ranks[0]]) : NULL;
        const char *where =
            explain_call_site(blame->scene, ranks[0], blame->key_wait[ranks[0]]->tid);

        text_append(text, "%zu %s%s in %s: %s%s%s\n", count,
                    count == 1 ? "rank waits" : "ranks wait", culprits, call_name(call), list,
                    *where ? "     " : "", where);
        if (one && strchr(one, ',')) {
            text_append(text, "  (%s)\n", strchr(one, ',') + 2);
        }
    }
    if (left_out) {
        text_append(text, "%zu more ranks wait in other calls\n", left_out);
    }
}

static void add_stacks(const blame_t *blame, result_t *result)
{
    const scene_t *scene = blame->scene;
    g_autoptr(GHashTable) index = frames_new_index();
    stack_groups_t groups = {0};

    /* Where inside MPI a culprit waits is the clue, so it is not merged away. */
    EACH (culprit, result->culprits) {
        EACH (thread, scene->stacks[*culprit]->threads) {
            OWNED_FRAMES frames_t frames = frames_of_thread(&thread->frames);

            frames_set_apart(index, &frames);
        }
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        EACH (thread, scene->stacks[rank]->threads) {
            OWNED_FRAMES frames_t frames = frames_of_thread(&thread->frames);

            frames_group(&groups, index, &frames, rank)->has_culprit |=
                blame->causes[rank] != CAUSE_NONE;
        }
    }
    for (int culprits_first = 1; culprits_first >= 0; culprits_first--) {
        EACH (group, groups) {
            if (group->has_culprit == culprits_first) {
                *PUSH(result->stacks) = *group;
            }
        }
    }
    g_free(groups.items);
}

static char *signature_of(const blame_t *blame, result_t *result)
{
    char *signature =
        g_strdup_printf("%s: %s", verdict_names[result->verdict], cause_name(blame->cause));

    EACH (rank, result->culprits) {
        const wait_t *wait = blame->causes[*rank] == blame->cause ? blame->key_wait[*rank] : NULL;

        /* Where a halted rank or a loss was caught is chance, not identity. */
        if (wait && blame->cause >= CAUSE_EXITED_EARLY) {
            text_append(&signature, " in %s", call_name(wait->call));
            /* Where a slow rank is at the time limit is chance too. */
            if (result->verdict == VERDICT_HANG) {
                site_of_thread(blame->scene, *rank, wait->tid, call_name(wait->call),
                               &result->site);
            }
            break;
        }
        if (wait && blame->cause == CAUSE_STARVED_WORKER && blame_polls_no_worker(blame, *rank)) {
            text_append(&signature, " while it polls a window");
            break;
        }
        if (wait && blame->cause == CAUSE_STARVED_WORKER && wait_is_in_transfer(wait)) {
            text_append(&signature, " in a one-sided operation");
            break;
        }
        if (wait && blame->cause == CAUSE_LOST_COMPLETION && !wait->op &&
            call_manner(wait_origin(wait)) == MANNER_PREPARES) {
            text_append(&signature, " of a persistent request");
            break;
        }
    }
    for (int message = 0; blame->cause == CAUSE_LOST_MESSAGE && message < MESSAGE_COUNT;
         message++) {
        if (blame->scene->missing_kinds[message] > 0) {
            text_append(&signature, " (%s)", message_title((message_t)message));
            break;
        }
    }
    return signature;
}

/* What ends a loop may lie in memory or files that no sample covers. */
static void note_pollers(const scene_t *scene, result_t *result)
{
    for (int32_t rank = 0; scene->stop == STOP_HANG && rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        for (size_t i = 0; scene_state(scene, rank) == STATE_WAITING && i < snapshot->count.threads;
             i++) {
            const thread_entry_t *thread = &snapshot->threads[i];
            if (thread->polled_call && (!thread->call || thread->call == thread->polled_call)) {
                strings_add_format(
                    &result->notes,
                    "rank %d loops on %s; if that loop ends by itself, raise --hang-timeout", rank,
                    call_name(thread->polled_call));
                return;
            }
        }
    }
}

/* A member that has freed a communicator may have forgotten it since, and then seems to be none. */
static bool lacks_members(const scene_t *scene, const wait_t *wait)
{
    size_t on_record;

    if (!wait->comm || wait->peer != NO_PEER) {
        return false;
    }
    scene_members(scene, wait->comm->id, &on_record);
    return on_record < wait->comm->members;
}

/* What was not seen of this rank, or NULL. */
static const char *unseen_of(const blame_t *blame, int32_t rank)
{
    const snapshot_t *snapshot = blame->scene->ranks[rank];
    const wait_t *waits = waits_of(&blame->waits, rank);

    if (snapshot->rank.patience > 1 && scene_state(blame->scene, rank) == STATE_WAITING) {
        return "whether a loop that does no work would end by itself";
    }
    /* A rank that cannot move, or has lost something, is to blame whatever the others wait for. */
    if (blame->cause != CAUSE_NONE && blame->cause < CAUSE_EXITED_EARLY) {
        return NULL;
    }
    for (size_t i = 0; i < waits_count_of(&blame->waits, rank); i++) {
        if (waits[i].unseen && !scene_model(blame->scene, rank)->blind_spot) {
            return waits[i].unseen;
        }
        if (lacks_members(blame->scene, &waits[i])) {
            return "the members of a communicator";
        }
    }
    return snapshot->rank.head.flags & RANK_AWAITED_OVERFLOW
               ? "all the requests that a wait is for"
               : scene_model(blame->scene, rank)->blind_spot;
}

static char *why_only_a_guess(const blame_t *blame)
{
    for (int32_t rank = 0; blame->scene->stop == STOP_HANG && rank < blame->scene->np; rank++) {
        if (unseen_of(blame, rank)) {
            return g_strdup_printf("not seen on rank %d: %s", rank, unseen_of(blame, rank));
        }
    }
    return NULL;
}

/* A rank that left has often said why, so one of those comes first. */
static void add_output(const blame_t *blame, result_t *result, char **text)
{
    for (int left_only = 1; left_only >= 0; left_only--) {
        for (size_t i = 0; i < result->culprits.count && i < MAX_SHOWN_CULPRITS; i++) {
            int32_t rank = result->culprits.items[i];
            g_autofree char *path =
                g_strdup_printf(OUTPUT_FILE_FORMAT, blame->scene->run_dir, rank);
            g_autofree char *output = file_tail(path, OUTPUT_LINES);

            if (*output && (!left_only || blame->causes[rank] == CAUSE_EXITED_EARLY)) {
                g_auto(GStrv) lines = g_strsplit(output, "\n", -1);

                text_append(text, "rank %d last printed:\n", rank);
                for (char **line = lines; *line; line++) {
                    text_append(text, "  | %.160s\n", *line);
                }
                result->output = g_steal_pointer(&output);
                return;
            }
        }
    }
}

static char *headline(const blame_t *blame, const result_t *result, const char *culprits)
{
    const scene_t *scene = blame->scene;
    const char *verdict = verdict_names[result->verdict];

    if (scene->stop != STOP_HANG) {
        return g_strdup_printf("%s: %s after %.1f s\n", verdict,
                               scene->stop == STOP_INTERRUPTED ? "interrupted" : "still working",
                               scene->seconds);
    }
    g_autofree char *cause = g_strdelimit(g_strdup(cause_name(blame->cause)), "_", ' ');
    return g_strdup_printf("%s: %s%s%s%s; no progress for %.1f s\n", verdict,
                           result->guess ? "probably " : "", cause,
                           result->culprits.count > 1 ? ", ranks "
                           : result->culprits.count   ? ", rank "
                                                      : "",
                           culprits, scene->quiet_seconds);
}

void explain_waiting(const scene_t *scene, result_t *result)
{
    blame_t blame = blame_assign(scene);

    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (blame.causes[rank]) {
            *PUSH(result->culprits) = rank;
        }
    }
    result->guess = why_only_a_guess(&blame);

    size_t count = result->culprits.count;
    g_autofree char *list = shortened_list(result->culprits.items, count);
    g_autofree char *behind =
        count == 0 ? g_strdup("")
        : count > MAX_SHOWN_CULPRITS
            ? g_strdup(" behind them")
            : g_strdup_printf(" behind rank%s %s", count > 1 ? "s" : "", list);
    char *text = headline(&blame, result, list);

    for (size_t i = 0; i < count && i < MAX_SHOWN_CULPRITS; i++) {
        add_culprit(&blame, result->culprits.items[i], &text);
    }
    if (count > MAX_SHOWN_CULPRITS) {
        g_autofree char *rest =
            shortened_list(result->culprits.items + MAX_SHOWN_CULPRITS, count - MAX_SHOWN_CULPRITS);

        text_append(&text, "%zu more culprits: %s\n", count - MAX_SHOWN_CULPRITS, rest);
    }
    add_followers(&blame, behind, &text);
    add_output(&blame, result, &text);
    if (result->guess) {
        text_append(&text, "the cause is a guess; %s\n", result->guess);
    }
    result->explanation = g_strchomp(text);
    result->cause = g_strdup(cause_name(blame.cause));
    result->signature = signature_of(&blame, result);
    note_pollers(scene, result);
    add_stacks(&blame, result);
    explain_pending(&blame, result);
    blame_clear(&blame);
}
