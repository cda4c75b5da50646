/* The report on a job that waits: who, for what, and who is only behind them. */
#include "runner/diagnose/explain.h"
#include "runner/diagnose/frames.h"

#include <stdlib.h>
#include <string.h>

/* So that the report fits one screen; result.json has the rest. */
enum { MAX_SHOWN_CULPRITS = 4, MAX_SHOWN_GROUPS = 3, MAX_SHOWN_LIST = 48 };

char *explain_call_site(const scene_t *scene, int32_t rank, int32_t tid, const char *field)
{
    EACH (thread, get(examined_rank(scene->examined, rank), "threads")) {
        const json_t *site = frames_call_site(get(thread, "frames"));
        if (site && (tid == 0 || get_int(thread, "tid") == tid)) {
            /* With no debug information, the function says more than the file. */
            bool has_line = strchr(get_text(site, "location"), ':');
            return text_copy(get_text(site, has_line ? field : "function"));
        }
    }
    return NULL;
}

static char *describe_wait(const wait_t *wait)
{
    char *text = text_copy(call_name(wait->call));
    bool is_receive = wait->op ? wait->op->kind == OP_RECV : wait->awaiting == AWAIT_MESSAGE;
    bool has_bytes = wait->op && wait->op->bytes && wait->op->bytes < UINT64_C(1) << 60;

    if (wait_is_joint(wait)) {
        return text;
    }
    if (has_bytes || wait->peer != NO_PEER || is_receive) {
        text_append(&text, ",%s%s", has_bytes ? " " : "",
                    has_bytes ? text_bytes(wait->op->bytes).text : "");
    }
    if (wait->peer != NO_PEER) {
        text_append(&text, " %s rank %d",
                    is_receive             ? "from"
                    : op_is_send(wait->op) ? "to"
                                           : "on",
                    wait->peer);
    } else if (is_receive && wait->tag != NO_TAG) { /* without the shim, nothing is known */
        text_append(&text, " from any rank");
    }
    if (wait->tag == ANY_TAG) {
        text_append(&text, ", any tag");
    } else if (wait->tag != NO_TAG) {
        text_append(&text, ", tag %d", wait->tag);
    }
    text_append(&text, ", waits for %s %s", wait->awaiting == AWAIT_RECEIVE ? "a" : "the",
                wait_awaiting_name(wait));
    return text;
}

static void add_culprit(const blame_t *blame, int32_t rank, char **text)
{
    const scene_t *scene = blame->scene;
    const wait_t *wait = blame->telling[rank];
    cause_t cause = blame->causes[rank];
    OWNED char *label = text_format("rank %d  ", rank);
    OWNED char *indent = text_format("%*s", (int)strlen(label), "");
    OWNED char *where = explain_call_site(scene, rank, wait ? wait->tid : 0, "location");
    OWNED char *why = explain_culprit(blame, rank, indent);
    OWNED char *doing =
        !wait ? text_copy(state_is_gone(scene_state(scene, rank)) ? "gone" : "outside MPI")
        : cause <= CAUSE_BLOCKED
            ? text_format("%s in %s", cause == CAUSE_STALLED ? "stalled" : "stopped",
                          call_name(wait->call))
            : describe_wait(wait);

    text_append(text, "%s%s%s%s\n%s", label, doing, where ? "     " : "", where ? where : "", why);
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
    OWNED int32_t *ranks = zeroed((size_t)np, sizeof(int32_t));
    size_t shown = 0, left_out = 0;

    for (unsigned call = CALL_nothing + 1; call < CALL_COUNT; call++) {
        size_t count = 0;
        for (int32_t rank = 0; rank < np; rank++) {
            if (!blame->causes[rank] && blame->telling[rank] &&
                blame->telling[rank]->call == call) {
                ranks[count++] = rank;
            }
        }
        if (count == 0 || shown++ >= MAX_SHOWN_GROUPS) {
            left_out += count;
            continue;
        }
        OWNED char *list = shortened_list(ranks, count);
        OWNED char *one = count == 1 ? describe_wait(blame->telling[ranks[0]]) : NULL;
        text_append(text, "%zu %s%s in %s: %s\n", count, count == 1 ? "rank waits" : "ranks wait",
                    culprits, call_name(call), list);
        if (one && strchr(one, ',')) {
            text_append(text, "  (%s)\n", strchr(one, ',') + 2);
        }
    }
    if (left_out) {
        text_append(text, "%zu more ranks wait in other calls\n", left_out);
    }
}

static const json_t *threads_of(const blame_t *blame, int32_t rank)
{
    return get(examined_rank(blame->scene->examined, rank), "threads");
}

/* Where inside MPI a culprit waits is the clue, so it is not merged away. */
static json_t *index_of_culprits(const blame_t *blame)
{
    json_t *index = json_object();

    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        EACH (thread, blame->causes[rank] ? threads_of(blame, rank) : NULL) {
            OWNED_JSON *frames = frames_of_thread(get(thread, "frames"));
            frames_set_apart(index, frames);
        }
    }
    return index;
}

static void add_stacks(const blame_t *blame, json_t *result)
{
    OWNED_JSON *index = index_of_culprits(blame);
    OWNED_JSON *ordered = json_array();
    OWNED_JSON *groups = json_array();

    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        EACH (thread, threads_of(blame, rank)) {
            OWNED_JSON *frames = frames_of_thread(get(thread, "frames"));
            json_t *group = frames_group(groups, index, frames, rank);
            if (blame->causes[rank]) {
                put_bool(group, "has_culprit", true);
            }
        }
    }
    for (int culprits_first = 1; culprits_first >= 0; culprits_first--) {
        EACH (group, groups) {
            if (get_bool(group, "has_culprit") == culprits_first) {
                json_array_append(ordered, group);
            }
        }
    }
    json_object_set(result, "stacks", ordered);
}

static void add_signature(const blame_t *blame, const char *verdict, json_t *result)
{
    OWNED char *signature = text_format("%s: %s", verdict, cause_name(blame->cause));

    /* Where a halted rank or a loss was caught is chance, not identity. */
    for (int32_t rank = 0; blame->cause >= CAUSE_EXITED_EARLY && rank < blame->scene->np; rank++) {
        if (blame->causes[rank] == blame->cause && blame->telling[rank]) {
            text_append(&signature, " in %s", call_name(blame->telling[rank]->call));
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
    put_text(result, "signature", signature);
}

/* Work of less than a microsecond between polls cannot be told from none. */
static void note_pollers(const scene_t *scene, json_t *result)
{
    for (int32_t rank = 0; scene->stop == STOP_HANG && rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        for (size_t i = 0; scene_state(scene, rank) == STATE_WAITING && i < snapshot->count.threads;
             i++) {
            const thread_entry_t *thread = &snapshot->threads[i];
            if (thread->polled_call && (!thread->call || thread->call == thread->polled_call)) {
                OWNED char *note = text_format(
                    "rank %d loops on %s; if that loop ends by itself, raise --hang-timeout", rank,
                    call_name(thread->polled_call));
                add_text(put_array(result, "notes"), note);
                return;
            }
        }
    }
}

void explain_waiting(const scene_t *scene, const char *verdict, json_t *result)
{
    blame_t blame = blame_assign(scene);
    OWNED int32_t *culprits = NULL;
    size_t count = 0;
    OWNED char *text =
        scene->stop == STOP_HANG
            ? text_format("%s: no progress for %.1f s\n", verdict, scene->quiet_seconds)
            : text_format("%s: %s after %.1f s\n", verdict,
                          scene->stop == STOP_INTERRUPTED ? "interrupted" : "still working",
                          scene->seconds);

    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (blame.causes[rank]) {
            *APPEND(culprits, count) = rank;
            add_int(put_array(result, "culprits"), rank);
            if (count <= MAX_SHOWN_CULPRITS) {
                add_culprit(&blame, rank, &text);
            }
        }
    }
    if (count > MAX_SHOWN_CULPRITS) {
        OWNED char *rest =
            shortened_list(culprits + MAX_SHOWN_CULPRITS, count - MAX_SHOWN_CULPRITS);
        text_append(&text, "%zu more culprits: %s\n", count - MAX_SHOWN_CULPRITS, rest);
    }
    OWNED char *list = shortened_list(culprits, count);
    OWNED char *behind = count == 0 ? text_copy("")
                         : count > MAX_SHOWN_CULPRITS
                             ? text_copy(" behind them")
                             : text_format(" behind rank%s %s", count > 1 ? "s" : "", list);
    add_followers(&blame, behind, &text);
    text[strlen(text) - 1] = '\0';
    put_text(result, "explanation", text);
    put_text(result, "cause", cause_name(blame.cause));
    add_signature(&blame, verdict, result);
    note_pollers(scene, result);
    add_stacks(&blame, result);
    explain_pending(&blame, result);
    blame_clear(&blame);
}
