/* Every rank's waits and pending state, and the wait-for graph, as JSON. */
#include "runner/diagnose/explain.h"

enum { MAX_LISTED_PER_RANK = 16, MAX_DRAWN_GROUPS = 24 };

static void put_rank(json_t *object, const char *key, int32_t rank)
{
    json_object_set_new(object, key, rank == NO_PEER ? json_null() : json_integer(rank));
}

static json_t *add_wait(json_t *list, const wait_t *wait, const char *op)
{
    json_t *entry = add_object(list);

    put_int(entry, "rank", wait->rank);
    put_text(entry, "op", op);
    put_rank(entry, "peer", wait->peer);
    json_object_set_new(entry, "tag", wait->tag < 0 ? json_null() : json_integer(wait->tag));
    put_int(entry, "bytes", wait->op ? (int64_t)(wait->op->bytes & INT64_MAX) : 0);
    put_text(entry, "awaiting", wait_awaiting_name(wait));
    return entry;
}

static void add_waits(const blame_t *blame, int32_t rank, json_t *list)
{
    const wait_t *waits = waits_of(&blame->waits, rank), *telling = blame->telling[rank];
    size_t listed = 0;

    /* The one that tells most comes first. */
    for (size_t i = 0; i <= waits_count_of(&blame->waits, rank) && listed < MAX_LISTED_PER_RANK;
         i++) {
        const wait_t *wait = i == 0 ? telling : &waits[i - 1];
        if (wait && (i == 0 || (wait != telling && !wait->is_inside_collective))) {
            json_t *entry = add_wait(list, wait, call_name(wait->call));
            OWNED char *where = explain_call_site(blame->scene, rank, wait->tid, "location");
            put_text(entry, "where", where);
            put_text(entry, "operation", wait->op ? op_name(wait->op) : NULL);
            listed++;
        }
    }
}

static void add_unexpected(const scene_t *scene, int32_t rank, json_t *list)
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

static void add_pending(const scene_t *scene, int32_t rank, json_t *list)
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
        json_t *entry = add_wait(list, &wait, "endpoint");
        put_int(entry, "queued_requests", link->pending);
        put_int(entry, "held_messages", link->held);
        put_int(entry, "completions", link->completions);
    }
}

/* Each culprit is a node of its own; the others are joined by their call. */
static size_t place_rank(const blame_t *blame, int32_t rank, json_t *nodes, json_t *index)
{
    const wait_t *wait = blame->telling[rank];
    const char *label = wait ? call_name(wait->call) : "outside MPI";
    bool is_alone = blame->causes[rank] && json_array_size(nodes) < MAX_DRAWN_GROUPS;
    OWNED char *key = text_format("%s %d %d", label, blame->causes[rank], is_alone ? rank : -1);

    if (!get(index, key)) {
        put_int(index, key, (int64_t)json_array_size(nodes));
        json_t *node = add_object(nodes);
        put_text(node, "op", label);
        put_text(node, "cause", blame->causes[rank] ? cause_name(blame->causes[rank]) : NULL);
        put_array(node, "waits_for");
    }
    size_t position = (size_t)get_int(index, key);
    add_int(put_array(json_array_get(nodes, position), "ranks"), rank);
    return position;
}

static void link_nodes(json_t *nodes, size_t from, size_t to)
{
    json_t *targets = get(json_array_get(nodes, from), "waits_for");
    EACH (target, targets) {
        if ((size_t)json_integer_value(target) == to) {
            return;
        }
    }
    if (from != to) {
        add_int(targets, (int64_t)to);
    }
}

static void add_graph(const blame_t *blame, json_t *nodes)
{
    const graph_t *graph = &blame->graph;
    int32_t np = blame->scene->np;
    OWNED size_t *places = zeroed(graph->count, sizeof(size_t));
    OWNED_JSON *index = json_object();
    OWNED_JSON *expanded = json_object();

    for (int32_t rank = 0; rank < np; rank++) {
        places[rank] = place_rank(blame, rank, nodes, index);
    }
    for (int32_t rank = 0; rank < np; rank++) {
        const wait_t *wait = blame->telling[rank];
        if (graph->nodes[rank].count == 0 && wait && wait->peer != NO_PEER) {
            link_nodes(nodes, places[rank], places[wait->peer]);
        }
        for (size_t i = 0; i < graph->nodes[rank].count; i++) {
            int32_t target = graph->nodes[rank].targets[i];
            char key[48];
            snprintf(key, sizeof(key), "%zu %d", places[rank], target);
            if (target < np) {
                link_nodes(nodes, places[rank], places[target]);
            } else if (!get(expanded, key)) {
                put_bool(expanded, key, true);
                for (size_t j = 0; j < graph->nodes[target].count; j++) {
                    link_nodes(nodes, places[rank], places[graph->nodes[target].targets[j]]);
                }
            }
        }
    }
}

void explain_pending(const blame_t *blame, json_t *result)
{
    for (int culprits_first = 1; culprits_first >= 0; culprits_first--) {
        for (int32_t rank = 0; rank < blame->scene->np; rank++) {
            if ((blame->causes[rank] != CAUSE_NONE) == culprits_first) {
                add_waits(blame, rank, put_array(result, "waits"));
                add_pending(blame->scene, rank, put_array(result, "pending"));
            }
        }
    }
    add_graph(blame, put_array(result, "graph"));
}
