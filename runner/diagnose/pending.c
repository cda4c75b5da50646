#include "runner/diagnose/pending.h"

#include "runner/diagnose/frames.h"

enum { MAX_LISTED_PER_RANK = 16, MAX_DRAWN_GROUPS = 24 };

const char *explain_call_site(const scene_t *scene, int32_t rank, int32_t tid)
{
    const record_head_t *head = &scene->ranks[rank]->rank.head;

    if (*head->script && (tid == 0 || tid == head->script_tid)) {
        return head->script;
    }
    EACH (thread, scene->stacks[rank]->threads) {
        const frame_t *site = frames_call_site(&thread->frames);

        if (site && (tid == 0 || thread->tid == tid)) {
            return frame_place(site);
        }
    }
    return "";
}

static wait_report_t *add_wait(wait_reports_t *list, const wait_t *wait, const char *op)
{
    wait_report_t *entry = PUSH(*list);

    *entry = (wait_report_t){.rank = wait->rank,
                             .op = g_strdup(op),
                             .peer = wait->peer,
                             .tag = wait->tag,
                             .bytes = wait->op ? (int64_t)(wait->op->bytes & INT64_MAX) : 0,
                             .awaiting = g_strdup(wait_awaiting_name(wait))};
    return entry;
}

static void add_waits(const blame_t *blame, int32_t rank, wait_reports_t *list)
{
    const wait_t *waits = waits_of(&blame->waits, rank), *key_wait = blame->key_wait[rank];
    size_t listed = 0;

    /* The one that shows the cause comes first. */
    for (size_t i = 0; i <= waits_count_of(&blame->waits, rank) && listed < MAX_LISTED_PER_RANK;
         i++) {
        const wait_t *wait = i == 0 ? key_wait : &waits[i - 1];

        if (wait && (i == 0 || (wait != key_wait && !wait->is_inside_collective))) {
            wait_report_t *entry = add_wait(list, wait, call_name(wait->call));

            entry->where = g_strdup(explain_call_site(blame->scene, rank, wait->tid));
            entry->posted_at = wait->request
                                   ? g_strdup(scene_site(blame->scene, rank, wait->request->site))
                                   : NULL;
            entry->operation = g_strdup(wait->op        ? op_name(wait->op)
                                        : wait->request ? call_name(wait_origin(wait))
                                                        : NULL);
            listed++;
        }
    }
}

static void add_unexpected(const scene_t *scene, int32_t rank, wait_reports_t *list)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = 0; i < snapshot->count.unexpected; i++) {
        envelope_t envelope;
        bool is_known =
            scene_envelope(scene, rank, snapshot->unexpected[i].tag, UINT64_MAX, &envelope);

        if (!is_known || envelope.tag >= 0) {
            add_wait(list,
                     &(wait_t){.rank = rank,
                               .peer = envelope.source,
                               .awaiting = AWAIT_RECEIVE,
                               .tag = is_known ? envelope.tag : NO_TAG,
                               .op = &(op_entry_t){.bytes = snapshot->unexpected[i].bytes}},
                     "unexpected message");
        }
    }
}

static void add_pending(const scene_t *scene, int32_t rank, wait_reports_t *list)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = 0; i < snapshot->count.ops && i < MAX_LISTED_PER_RANK; i++) {
        wait_t wait = wait_for_op(scene, rank, &snapshot->ops[i]);

        add_wait(list, &wait, op_name(wait.op));
    }
    add_unexpected(scene, rank, list);
    for (size_t i = 0; i < snapshot->count.links; i++) {
        const link_entry_t *link = &snapshot->links[i];
        wait_t wait = {.rank = rank,
                       .peer = link->peer,
                       .tag = NO_TAG,
                       .awaiting = link->wiring_up               ? AWAIT_WIREUP
                                   : link->pending || link->held ? AWAIT_RESOURCES
                                                                 : AWAIT_COMPLETION};
        wait_report_t *entry = add_wait(list, &wait, "endpoint");

        entry->queued_requests = link->pending;
        entry->held_messages = link->held;
        entry->completions = link->completions;
    }
}

/* Each culprit is a node of its own; the others are joined by their call. */
static int32_t place_rank(const blame_t *blame, int32_t rank, result_t *result, GHashTable *index)
{
    const wait_t *wait = blame->key_wait[rank];
    const char *label = wait ? call_name(wait->call) : "outside MPI";
    bool is_alone = blame->causes[rank] && result->graph.count < MAX_DRAWN_GROUPS;
    g_autofree char *key =
        g_strdup_printf("%s %d %d", label, blame->causes[rank], is_alone ? rank : -1);

    if (!g_hash_table_contains(index, key)) {
        g_hash_table_insert(index, g_strdup(key), GSIZE_TO_POINTER(result->graph.count));
        *PUSH(result->graph) = (graph_node_t){
            .op = g_strdup(label),
            .cause = g_strdup(blame->causes[rank] ? cause_name(blame->causes[rank]) : "")};
    }

    int32_t position = GPOINTER_TO_INT(g_hash_table_lookup(index, key));
    *PUSH(result->graph.items[position].ranks) = rank;
    return position;
}

static void link_nodes(result_t *result, int32_t from, int32_t to)
{
    graph_node_t *node = &result->graph.items[from];

    EACH (target, node->waits_for) {
        if (*target == to) {
            return;
        }
    }
    if (from != to) {
        *PUSH(node->waits_for) = to;
    }
}

static void add_graph(const blame_t *blame, result_t *result)
{
    const graph_t *graph = &blame->graph;
    int32_t np = blame->scene->np;
    g_autofree int32_t *places = g_new0(int32_t, graph->count);
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) expanded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (int32_t rank = 0; rank < np; rank++) {
        places[rank] = place_rank(blame, rank, result, index);
    }
    for (int32_t rank = 0; rank < np; rank++) {
        const wait_t *wait = blame->key_wait[rank];

        if (graph->nodes[rank].count == 0 && wait && wait->peer != NO_PEER) {
            link_nodes(result, places[rank], places[wait->peer]);
        }
        for (size_t i = 0; i < graph->nodes[rank].count; i++) {
            int32_t target = graph->nodes[rank].targets[i];

            if (target < np) {
                link_nodes(result, places[rank], places[target]);
            } else if (g_hash_table_add(expanded, g_strdup_printf("%d %d", places[rank], target))) {
                for (size_t j = 0; j < graph->nodes[target].count; j++) {
                    link_nodes(result, places[rank], places[graph->nodes[target].targets[j]]);
                }
            }
        }
    }
}

void explain_pending(const blame_t *blame, result_t *result)
{
    for (int culprits_first = 1; culprits_first >= 0; culprits_first--) {
        for (int32_t rank = 0; rank < blame->scene->np; rank++) {
            if ((blame->causes[rank] != CAUSE_NONE) == culprits_first) {
                add_waits(blame, rank, &result->waits);
                add_pending(blame->scene, rank, &result->pending);
            }
        }
    }
    add_graph(blame, result);
}
