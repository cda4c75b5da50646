#include "runner/diagnose/cycles.h"

#include "runner/diagnose/threads.h"

const wait_t *find_wait(const waits_t *waits, int32_t rank, awaiting_t awaiting)
{
    const wait_t *all = waits_of(waits, rank);
    for (size_t i = 0; i < waits_count_of(waits, rank); i++) {
        if (all[i].awaiting == awaiting) {
            return &all[i];
        }
    }
    return NULL;
}

/* A window cannot be freed, by a call or by MPI_Finalize, while a lock on it is held. */
bool keeps_lock(const blame_t *blame, int32_t rank)
{
    const wait_t *wait = waits_of(&blame->waits, rank);

    return blame->scene->ranks[rank]->count.locks && wait &&
           (wait->awaiting == AWAIT_FINALIZE || wait->call == CALL_MPI_Win_free);
}

/* The ranks of one cycle. */
typedef struct {
    const int32_t *ranks;
    size_t count;
} cycle_t;

static bool is_in_collective(const blame_t *blame, int32_t rank)
{
    return blame->graph.nodes[rank].group >= 0;
}

static node_t *group_of(const blame_t *blame, int32_t rank)
{
    return &blame->graph.nodes[blame->graph.nodes[rank].group];
}

static bool is_finalizing(const blame_t *blame, int32_t rank)
{
    const wait_t *wait = waits_of(&blame->waits, rank);
    return wait && wait->awaiting == AWAIT_FINALIZE;
}

static bool blame_near_misses(blame_t *blame, cycle_t cycle)
{
    bool found = false;

    for (size_t i = 0; i < cycle.count; i++) {
        int32_t rank = cycle.ranks[i];
        const wait_t *waits = waits_of(&blame->waits, rank);
        for (size_t j = 0; j < waits_count_of(&blame->waits, rank); j++) {
            envelope_t arrived;
            if (waits[j].near_miss &&
                scene_envelope(blame->scene, rank, waits[j].near_miss->tag, UINT64_MAX, &arrived) &&
                (waits[j].peer == NO_PEER || arrived.source == waits[j].peer)) {
                blame->causes[rank] = CAUSE_UNMATCHED_RECEIVE;
                blame->key_wait[rank] = &waits[j];
                found = true;
            }
        }
    }
    return found;
}

/* A transport's own queue that drains in part and then sticks leaves no mark on
 * the link. The sends in it show it, and the collective waits behind them. */
static bool blame_queued_sends(blame_t *blame, cycle_t cycle)
{
    bool found = false;

    for (size_t i = 0; i < cycle.count && blame->scene->stop == STOP_HANG; i++) {
        if (peer_of_queued_send(blame->scene, cycle.ranks[i]) != NO_PEER) {
            blame->causes[cycle.ranks[i]] = CAUSE_BLOCKED_LINK;
            found = true;
        }
    }
    return found;
}

/* How many members have made the call that this rank is in, also those that have left it since. */
static size_t count_joined(const blame_t *blame, int32_t rank, size_t *members, bool *has_leavers)
{
    const wait_t *wait = waits_of(&blame->waits, rank);
    size_t joined = 0;

    *members = 0;
    if (wait->awaiting != AWAIT_COLLECTIVE || !wait->comm || !wait->sequence) {
        return 0;
    }

    const member_t *all = scene_members(blame->scene, wait->comm->id, members);
    for (size_t i = 0; i < *members; i++) {
        const wait_t *theirs = waits_of(&blame->waits, all[i].rank);
        bool has_joined = !collective_is_missed(wait, all[i].comm);

        joined += has_joined;
        *has_leavers = *has_leavers || (has_joined && !wait->request &&
                                        !(theirs && theirs->comm == all[i].comm &&
                                          theirs->sequence == wait->sequence &&
                                          theirs->awaiting == AWAIT_COLLECTIVE));
    }
    return joined;
}

/* Sets each collective's weight: the ranks that agree on it. Returns whether it has blamed one that
 * all have joined and some have finished, so that what the rest wait for will never be sent. */
static bool weigh_collectives(blame_t *blame, cycle_t cycle)
{
    g_autoptr(GHashTable) weighed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) abandoned = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < cycle.count; i++) {
        group_of(blame, cycle.ranks[i])->in_cycle = 0;
    }
    for (size_t i = 0; i < cycle.count; i++) {
        group_of(blame, cycle.ranks[i])->in_cycle++;
    }
    for (size_t i = 0; i < cycle.count; i++) {
        node_t *group = group_of(blame, cycle.ranks[i]);
        bool has_leavers = false;
        size_t members;

        if (g_hash_table_add(weighed, group)) {
            size_t joined = count_joined(blame, cycle.ranks[i], &members, &has_leavers);

            group->in_cycle = has_leavers ? joined : group->in_cycle;
            if (has_leavers && joined == members) {
                g_hash_table_add(abandoned, group);
            }
        }
        if (g_hash_table_contains(abandoned, group)) {
            blame->causes[cycle.ranks[i]] = CAUSE_MISMATCHED_COLLECTIVE;
        }
    }
    return g_hash_table_size(abandoned) > 0;
}

/* Ranks disagree on which collective comes next: the fewest are out of step.
 * In a tie, those that went on to MPI_Finalize. */
static void blame_odd_collective(blame_t *blame, cycle_t cycle)
{
    size_t smallest = SIZE_MAX, largest = 0;
    bool is_one_group = true, finalizes = false;

    if (weigh_collectives(blame, cycle)) {
        return;
    }
    for (size_t i = 0; i < cycle.count; i++) {
        size_t size = group_of(blame, cycle.ranks[i])->in_cycle;
        smallest = size < smallest ? size : smallest;
        largest = size > largest ? size : largest;
        is_one_group = is_one_group && blame->graph.nodes[cycle.ranks[i]].group ==
                                           blame->graph.nodes[cycle.ranks[0]].group;
    }
    if (is_one_group && blame_queued_sends(blame, cycle)) {
        return;
    }
    for (size_t i = 0; i < cycle.count; i++) {
        finalizes = finalizes || (is_finalizing(blame, cycle.ranks[i]) &&
                                  group_of(blame, cycle.ranks[i])->in_cycle == smallest);
    }
    for (size_t i = 0; i < cycle.count; i++) {
        int32_t rank = cycle.ranks[i];
        if (group_of(blame, rank)->in_cycle == smallest &&
            (!finalizes || is_finalizing(blame, rank))) {
            blame->causes[rank] = is_one_group                        ? CAUSE_MISMATCHED_COLLECTIVE
                                  : smallest == largest && !finalizes ? CAUSE_DEADLOCK
                                                                      : CAUSE_SKIPPED_COLLECTIVE;
        }
    }
}

static void blame_lock_holders(blame_t *blame, cycle_t cycle, const wait_t *wait)
{
    for (size_t i = 0; i < cycle.count; i++) {
        if (blame->scene->ranks[cycle.ranks[i]]->count.locks &&
            lock_blocks(blame->scene, wait, cycle.ranks[i])) {
            blame->causes[cycle.ranks[i]] = CAUSE_LOCK_DEADLOCK;
        }
    }
}

/* Some ranks of the cycle are in a collective, and this one has not joined. It
 * is to blame if it waits for one of them, and not just behind another. */
static void blame_straggler(blame_t *blame, cycle_t cycle, int32_t rank)
{
    const wait_t *waits = waits_of(&blame->waits, rank);

    for (size_t i = 0; i < waits_count_of(&blame->waits, rank); i++) {
        const wait_t *wait = &waits[i];
        if (wait->awaiting == AWAIT_LOCK) {
            blame_lock_holders(blame, cycle, wait);
            blame->causes[rank] = CAUSE_LOCK_DEADLOCK;
        } else if (wait->peer != NO_PEER && is_finalizing(blame, wait->peer)) {
            blame->causes[wait->peer] = CAUSE_EXITED_EARLY;
            /* Where most ranks are done, either of the two may be wrong. */
            if (2 * group_of(blame, wait->peer)->group_size < (size_t)blame->scene->np) {
                continue;
            }
        } else if (wait->peer != NO_PEER && !is_in_collective(blame, wait->peer)) {
            continue;
        }
        if (!blame->causes[rank]) {
            blame->causes[rank] = wait->awaiting == AWAIT_MESSAGE || wait->awaiting == AWAIT_WRITE
                                      ? CAUSE_UNMATCHED_RECEIVE
                                  : wait->awaiting == AWAIT_RECEIVE ? CAUSE_UNMATCHED_SEND
                                                                    : CAUSE_DEADLOCK;
        }
        blame->key_wait[rank] = wait;
        return;
    }
}

static bool blame_kept_locks(blame_t *blame, cycle_t cycle)
{
    bool found = false;

    for (size_t i = 0; i < cycle.count; i++) {
        int32_t rank = cycle.ranks[i];

        if (keeps_lock(blame, rank)) {
            blame->causes[rank] = CAUSE_LOCK_DEADLOCK;
            found = true;
        }
    }
    return found;
}

/* In a neighbourhood collective, a rank has a block that it does not expect and lacks one that it
 * does. */
static bool blame_wrong_neighbors(blame_t *blame, cycle_t cycle)
{
    bool found = false;

    for (size_t i = 0; i < cycle.count; i++) {
        const wait_t *wait = find_wait(&blame->waits, cycle.ranks[i], AWAIT_MESSAGE);

        if (wait && call_kind(wait_origin(wait)) == KIND_NEIGHBORS &&
            unread_block(blame->scene, wait) != NO_PEER) {
            blame->causes[wait->rank] = CAUSE_UNMATCHED_RECEIVE;
            blame->key_wait[wait->rank] = wait;
            found = true;
        }
    }
    return found;
}

static void blame_cycle(blame_t *blame, cycle_t cycle)
{
    size_t in_collective = 0;
    bool has_lock = false;

    for (size_t i = 0; i < cycle.count; i++) {
        in_collective += is_in_collective(blame, cycle.ranks[i]);
        has_lock = has_lock || find_wait(&blame->waits, cycle.ranks[i], AWAIT_LOCK);
    }
    if (blame_wrong_neighbors(blame, cycle) ||
        (in_collective == cycle.count && blame_kept_locks(blame, cycle))) {
        return;
    }
    if (in_collective == cycle.count) {
        blame_odd_collective(blame, cycle);
    } else if (!blame_near_misses(blame, cycle)) {
        for (size_t i = 0; i < cycle.count; i++) {
            if (in_collective == 0) {
                blame->causes[cycle.ranks[i]] = has_lock ? CAUSE_LOCK_DEADLOCK : CAUSE_DEADLOCK;
            } else if (!is_in_collective(blame, cycle.ranks[i])) {
                blame_straggler(blame, cycle, cycle.ranks[i]);
            }
        }
    }
}

void blame_cycles(blame_t *blame)
{
    const graph_t *graph = &blame->graph;
    g_autofree size_t *ends = g_malloc0_n(graph->count + 1, sizeof(size_t));
    g_autofree int32_t *ranks = g_malloc0_n((size_t)blame->scene->np, sizeof(int32_t));

    /* A counting sort of the ranks by component. */
    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        ends[graph->nodes[rank].component + 1]++;
    }
    for (size_t i = 0; i < graph->count; i++) {
        ends[i + 1] += ends[i];
    }
    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        ranks[ends[graph->nodes[rank].component]++] = rank;
    }
    for (size_t i = 0, start = 0; i < graph->count; start = ends[i++]) {
        if (ends[i] > start && graph->nodes[i].is_stuck && graph->nodes[i].count > 0) {
            blame_cycle(blame, (cycle_t){ranks + start, ends[i] - start});
        }
    }
}
