#include "runner/diagnose/graph.h"

#include "runner/diagnose/collectives.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const scene_t *scene;
    const waits_t *waits;
    graph_t graph;
    GHashTable *shared; /* the extra nodes, by what they stand for */
} builder_t;

static void add_edge(builder_t *builder, int32_t from, int32_t to)
{
    node_t *node = &builder->graph.nodes[from];
    *APPEND(node->targets, node->count) = to;
    builder->graph.nodes[to].is_awaited = true;
}

bool lock_blocks(const scene_t *scene, const wait_t *wait, int32_t holder)
{
    const snapshot_t *snapshot = scene->ranks[holder];

    for (size_t i = 0; wait->comm && i < snapshot->count.locks; i++) {
        const lock_entry_t *lock = &snapshot->locks[i];
        const comm_entry_t *window = scene_comm(scene, holder, lock->window);
        if (window && window->id == wait->comm->id && (lock->exclusive || wait->is_exclusive) &&
            (lock->target == NO_PEER || wait->peer == NO_PEER ||
             scene_world_rank(scene, window, lock->target) == wait->peer)) {
            return true;
        }
    }
    return false;
}

/* Is this member of the wait's communicator one that the wait needs? */
static bool is_needed(const builder_t *builder, const wait_t *wait, const member_t *member)
{
    if (wait->awaiting == AWAIT_LOCK) {
        return lock_blocks(builder->scene, wait, member->rank);
    }
    return wait->awaiting != AWAIT_COLLECTIVE || collective_is_missed(wait, member->comm);
}

static void connect_shared(builder_t *builder, const wait_t *wait, int32_t node)
{
    const scene_t *scene = builder->scene;

    if (wait->comm && wait->awaiting != AWAIT_FINALIZE) {
        size_t count;
        const member_t *members = scene_members(scene, wait->comm->id, &count);
        for (size_t i = 0; i < count; i++) {
            if (is_needed(builder, wait, &members[i])) {
                add_edge(builder, node, members[i].rank);
            }
        }
        return;
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const wait_t *theirs = waits_of(builder->waits, rank);
        bool has_joined = wait_is_joint(wait) && theirs && theirs->call == wait->call &&
                          !state_is_halted(scene_state(scene, rank));
        if (!has_joined) {
            add_edge(builder, node, rank);
        }
    }
}

static int32_t shared_node(builder_t *builder, const wait_t *wait)
{
    bool is_joint = wait_is_joint(wait), is_lock = wait->awaiting == AWAIT_LOCK;
    char key[96];

    snprintf(key, sizeof(key), "%" PRIx64 " %" PRIu64 " %d %d", wait->comm ? wait->comm->id : 0,
             wait->sequence,
             is_joint  ? (int)wait_origin(wait)
             : is_lock ? -1 - wait->is_exclusive
                       : 0,
             is_lock ? wait->peer : 0);
    if (!g_hash_table_contains(builder->shared, key)) {
        int32_t node = (int32_t)builder->graph.count;
        APPEND(builder->graph.nodes, builder->graph.count);
        g_hash_table_insert(builder->shared, g_strdup(key), GINT_TO_POINTER(node));
        connect_shared(builder, wait, node);
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(builder->shared, key));
}

/* Returns whether the wait led anywhere. */
static bool connect_wait(builder_t *builder, const wait_t *wait)
{
    if (wait->peer != NO_PEER && wait->awaiting != AWAIT_LOCK) {
        add_edge(builder, wait->rank, wait->peer);
        return true;
    }
    int32_t node = shared_node(builder, wait);
    if (wait_is_joint(wait)) {
        builder->graph.nodes[wait->rank].group = node;
        builder->graph.nodes[node].group_size++;
    }
    if (builder->graph.nodes[node].count == 0) {
        return false;
    }
    add_edge(builder, wait->rank, node);
    return true;
}

static void connect_rank(builder_t *builder, int32_t rank)
{
    const wait_t *waits = waits_of(builder->waits, rank);
    bool awaits_joiners = false;

    /* The steps of a collective matter only once all ranks have joined it. */
    for (size_t i = 0; i < waits_count_of(builder->waits, rank); i++) {
        if (!waits[i].is_inside_collective) {
            awaits_joiners = connect_wait(builder, &waits[i]) && waits[i].comm;
        } else if (!awaits_joiners) {
            connect_wait(builder, &waits[i]);
        }
    }
    if (waits && builder->graph.nodes[rank].count == 0) {
        connect_wait(builder, &(wait_t){.rank = rank, .peer = NO_PEER, .comm = waits->comm});
    }
}

typedef struct {
    int32_t order, low; /* order 0: not visited */
    int32_t parent;
    size_t next_edge;
} visit_t;

/* Tarjan's algorithm, without recursion: a chain may be as long as the job. */
static void find_components(graph_t *graph)
{
    g_autofree visit_t *visits = g_malloc0_n(graph->count, sizeof(visit_t));
    g_autofree int32_t *open = g_malloc0_n(graph->count, sizeof(int32_t));
    size_t open_count = 0;
    int32_t order = 0;

    for (size_t i = 0; i < graph->count; i++) {
        graph->nodes[i].component = visits[i].parent = -1;
    }
    for (int32_t start = 0; (size_t)start < graph->count; start++) {
        for (int32_t at = visits[start].order ? -1 : start; at >= 0;) {
            visit_t *visit = &visits[at];
            if (!visit->order) {
                visit->order = visit->low = ++order;
                open[open_count++] = at;
            }
            if (visit->next_edge == graph->nodes[at].count) {
                while (visit->low == visit->order && graph->nodes[at].component < 0) {
                    graph->nodes[open[--open_count]].component = at;
                }
                at = visit->parent;
                continue;
            }
            int32_t target = graph->nodes[at].targets[visit->next_edge];
            if (!visits[target].order) {
                visits[target].parent = at;
                at = target;
                continue;
            }
            if (graph->nodes[target].component < 0 && visits[target].low < visit->low) {
                visit->low = visits[target].low;
            }
            visit->next_edge++;
        }
    }
}

static void mark_stuck(graph_t *graph)
{
    g_autofree bool *has_way_out = g_malloc0_n(graph->count, sizeof(bool));

    for (size_t i = 0; i < graph->count; i++) {
        const node_t *node = &graph->nodes[i];
        for (size_t j = 0; j < node->count; j++) {
            if (graph->nodes[node->targets[j]].component != node->component) {
                has_way_out[node->component] = true;
            }
        }
    }
    for (size_t i = 0; i < graph->count; i++) {
        graph->nodes[i].is_stuck = !has_way_out[graph->nodes[i].component];
    }
}

graph_t graph_build(const scene_t *scene, const waits_t *waits, const bool *is_root)
{
    builder_t builder = {
        scene, waits, {0}, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};

    for (int32_t rank = 0; rank < scene->np; rank++) {
        APPEND(builder.graph.nodes, builder.graph.count)->group = -1;
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (!is_root[rank]) {
            connect_rank(&builder, rank);
        }
    }
    g_hash_table_unref(builder.shared);
    find_components(&builder.graph);
    mark_stuck(&builder.graph);
    return builder.graph;
}

void graph_clear(graph_t *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        free(graph->nodes[i].targets);
    }
    free(graph->nodes);
}
