#include "runner/diagnose/blame.h"

#include "runner/diagnose/threads.h"

#include <stdlib.h>

const char *cause_name(cause_t cause)
{
    static const char *const names[CAUSE_COUNT] = {"unknown",
                                                   "dead_rank",
                                                   "stopped_rank",
                                                   "stalled_rank",
                                                   "blocked_rank",
                                                   "starved_worker",
                                                   "concurrent_collectives",
                                                   "lost_completion",
                                                   "lost_message",
                                                   "blocked_link",
                                                   "exited_early",
                                                   "unmatched_receive",
                                                   "unmatched_send",
                                                   "lock_deadlock",
                                                   "deadlock",
                                                   "skipped_collective",
                                                   "mismatched_collective",
                                                   "slow_rank"};
    return names[cause];
}

static cause_t cause_of_state(const scene_t *scene, const waits_t *waits, int32_t rank)
{
    switch (scene_state(scene, rank)) {
    case STATE_DEAD:
    case STATE_HOST_LOST:
        return CAUSE_DEAD;
    case STATE_STOPPED:
        return CAUSE_STOPPED;
    case STATE_STALLED:
        return CAUSE_STALLED;
    case STATE_BLOCKED:
        return CAUSE_BLOCKED;
    case STATE_EXITED:
        return CAUSE_EXITED_EARLY;
    case STATE_WORKING:
        return CAUSE_SLOW;
    default:
        return waits_of(waits, rank) ? CAUSE_NONE : CAUSE_SLOW;
    }
}

static const wait_t *find_wait(const waits_t *waits, int32_t rank, awaiting_t awaiting)
{
    const wait_t *all = waits_of(waits, rank);
    for (size_t i = 0; i < waits_count_of(waits, rank); i++) {
        if (all[i].awaiting == awaiting) {
            return &all[i];
        }
    }
    return NULL;
}

/* MPI still waits for a request that UCP has finished with. */
static const wait_t *missed_completion(const blame_t *blame, int32_t rank)
{
    const wait_t *waits = waits_of(&blame->waits, rank);

    for (size_t i = 0; i < waits_count_of(&blame->waits, rank); i++) {
        call_kind_t kind = waits[i].request ? call_kind(waits[i].request->call) : KIND_NONE;

        if ((kind == KIND_SEND || kind == KIND_RECEIVE) && !waits[i].op &&
            blame->scene->ranks[rank]->count.ops == 0 &&
            !(blame->scene->ranks[rank]->rank.head.flags & RANK_OP_OVERFLOW)) {
            return &waits[i];
        }
    }
    return NULL;
}

/* A window cannot be freed, by a call or by MPI_Finalize, while a lock on it is held. */
static bool keeps_lock(const blame_t *blame, int32_t rank)
{
    const wait_t *wait = waits_of(&blame->waits, rank);

    return blame->scene->ranks[rank]->count.locks && wait &&
           (wait->awaiting == AWAIT_FINALIZE || wait->call == CALL_MPI_Win_free);
}

static bool any_keeps_lock(const blame_t *blame)
{
    bool found = false;

    for (int32_t rank = 0; rank < blame->scene->np && !found; rank++) {
        found = keeps_lock(blame, rank);
    }
    return found;
}

/* It polls, but not the worker on which messages wait to be read or sent. */
static bool starves_worker(const blame_t *blame, int32_t rank)
{
    const snapshot_t *snapshot = blame->scene->ranks[rank];

    return (snapshot->rank.head.flags & RANK_STARVES_WORKER) &&
           call_is_mpi(blame->key_wait[rank]->call) &&
           !find_wait(&blame->waits, rank, AWAIT_LOCK) && !blame->scene->has_spin &&
           (blame->scene->missing[rank] > 0 || link_to(snapshot, NO_PEER, false));
}

/* With every rank polling and none moving, nothing is still on its way: what
 * was sent and has not arrived is lost. */
static cause_t cause_of_loss(blame_t *blame, int32_t rank)
{
    const scene_t *scene = blame->scene;
    const wait_t *wait;

    if (scene->stop != STOP_HANG || scene->has_halted_rank) {
        return CAUSE_NONE;
    }
    if (starves_worker(blame, rank)) {
        return any_keeps_lock(blame) ? CAUSE_NONE : CAUSE_STARVED_WORKER;
    }
    if (link_to(scene->ranks[rank], NO_PEER, true)) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_COMPLETION))) {
            blame->key_wait[rank] = wait;
        }
        return CAUSE_LOST_COMPLETION;
    }
    /* MPICH waits for its launcher without polling, so what it was sent only lies unread. */
    bool is_deaf =
        scene_state(scene, rank) == STATE_IN_FENCE && !scene_model(scene, rank)->polls_while_ending;
    if (scene->missing[rank] > 0 && !is_deaf) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_REPLY)) ||
            (wait = find_wait(&blame->waits, rank, AWAIT_MESSAGE))) {
            blame->key_wait[rank] = wait;
        }
        return CAUSE_LOST_MESSAGE;
    }
    if ((wait = missed_completion(blame, rank))) {
        blame->key_wait[rank] = wait;
        return CAUSE_LOST_COMPLETION;
    }
    const link_entry_t *link = link_to(scene->ranks[rank], NO_PEER, false);
    if (link && link->pending && !any_keeps_lock(blame) &&
        (!scene_has_rank(scene, link->peer) || scene->missing[link->peer] <= 0)) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_RESOURCES))) {
            blame->key_wait[rank] = wait;
        }
        return CAUSE_BLOCKED_LINK;
    }
    return CAUSE_NONE;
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
            blame->causes[rank] = wait->awaiting == AWAIT_MESSAGE   ? CAUSE_UNMATCHED_RECEIVE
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

static void blame_cycles(blame_t *blame)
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

/* Once ranks pair different collectives, all that follows is out of step, so the waits themselves
 * say little. Returns whether that has happened. */
static bool blame_out_of_step(blame_t *blame)
{
    const disagreement_t *found = &blame->disagreement;
    bool overlaps = false;

    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        g_autofree char *overlap = collectives_overlap(blame->scene, rank);

        blame->causes[rank] =
            overlap && !blame->causes[rank] ? CAUSE_CONCURRENT_COLLECTIVES : blame->causes[rank];
        overlaps = overlaps || overlap;
    }
    if (overlaps) {
        return true;
    }
    blame->disagreement = disagreement_find(blame->scene, &blame->waits);
    for (const member_t *member = found->members;
         found->sequence && member < found->members + found->count; member++) {
        const collective_entry_t *own = collective_at(member->comm, found->sequence);

        if (own && (found->is_tie || disagreement_of(found, member))) {
            bool is_same_call =
                own->call == collective_at(found->usual->comm, found->sequence)->call;

            blame->causes[member->rank] = found->is_tie || is_same_call
                                              ? CAUSE_MISMATCHED_COLLECTIVE
                                              : CAUSE_SKIPPED_COLLECTIVE;
        }
    }
    return found->sequence > 0;
}

blame_t blame_assign(const scene_t *scene)
{
    size_t np = (size_t)scene->np;
    blame_t blame = {.scene = scene,
                     .waits = waits_find(scene),
                     .causes = g_malloc0_n(np, sizeof(cause_t)),
                     .key_wait = g_malloc0_n(np, sizeof(void *))};
    g_autofree bool *is_root = g_malloc0_n(np, sizeof(bool));

    for (int32_t rank = 0; rank < scene->np; rank++) {
        blame.key_wait[rank] = waits_of(&blame.waits, rank);
        blame.causes[rank] = cause_of_state(scene, &blame.waits, rank);
        if (!blame.causes[rank]) {
            blame.causes[rank] = cause_of_loss(&blame, rank);
        }
        is_root[rank] = blame.causes[rank] != CAUSE_NONE;
    }
    blame.graph = graph_build(scene, &blame.waits, is_root);
    for (int32_t rank = 0; rank < scene->np; rank++) {
        bool is_harmless =
            blame.causes[rank] == CAUSE_SLOW || blame.causes[rank] == CAUSE_EXITED_EARLY;
        if (is_harmless && !blame.graph.nodes[rank].is_awaited) {
            blame.causes[rank] = CAUSE_NONE;
        }
    }
    /* In a job that still moves, a cycle is only a moment's picture. */
    if ((scene->stop == STOP_HANG || scene->quiet_seconds >= 0.2) &&
        (scene->has_halted_rank || !blame_out_of_step(&blame))) {
        blame_cycles(&blame);
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (blame.causes[rank] && (!blame.cause || blame.causes[rank] < blame.cause)) {
            blame.cause = blame.causes[rank];
        }
    }
    return blame;
}

void blame_clear(blame_t *blame)
{
    waits_clear(&blame->waits);
    graph_clear(&blame->graph);
    free(blame->causes);
    free(blame->key_wait);
}
