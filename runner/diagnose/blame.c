#include "runner/diagnose/blame.h"

#include <stdlib.h>

const char *cause_name(cause_t cause)
{
    static const char *const names[CAUSE_COUNT] = {
        "unknown",      "dead_rank",          "stopped_rank",          "stalled_rank",
        "blocked_rank", "lost_completion",    "lost_message",          "blocked_link",
        "exited_early", "unmatched_receive",  "unmatched_send",        "lock_deadlock",
        "deadlock",     "skipped_collective", "mismatched_collective", "slow_rank"};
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

/* With every rank polling and none moving, nothing is still on its way: what
 * was sent and has not arrived is lost. */
static cause_t cause_of_loss(blame_t *blame, int32_t rank)
{
    const scene_t *scene = blame->scene;
    const wait_t *wait;

    if (scene->stop != STOP_HANG || scene->has_halted_rank) {
        return CAUSE_NONE;
    }
    if (link_to(scene->ranks[rank], NO_PEER, true)) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_COMPLETION))) {
            blame->telling[rank] = wait;
        }
        return CAUSE_LOST_COMPLETION;
    }
    /* MPICH waits for its launcher without polling, so what it was sent only lies unread. */
    bool is_deaf = scene_state(scene, rank) == STATE_IN_FENCE &&
                   !(scene->ranks[rank]->rank.head.flags & RANK_HAS_SHIM);
    if (scene->missing[rank] > 0 && !is_deaf) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_REPLY)) ||
            (wait = find_wait(&blame->waits, rank, AWAIT_MESSAGE))) {
            blame->telling[rank] = wait;
        }
        return CAUSE_LOST_MESSAGE;
    }
    /* MPI still waits for a request that UCP has finished with. */
    wait = blame->telling[rank];
    if (wait->call >= CALL_MPI_Wait && wait->call <= CALL_MPI_Waitsome &&
        scene->ranks[rank]->count.ops == 0 &&
        !(scene->ranks[rank]->rank.head.flags & RANK_OP_OVERFLOW)) {
        return CAUSE_LOST_COMPLETION;
    }
    const link_entry_t *link = link_to(scene->ranks[rank], NO_PEER, false);
    if (link && link->pending &&
        (!scene_has_rank(scene, link->peer) || scene->missing[link->peer] <= 0)) {
        if ((wait = find_wait(&blame->waits, rank, AWAIT_RESOURCES))) {
            blame->telling[rank] = wait;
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
                blame->telling[rank] = &waits[j];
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

/* Ranks disagree on which collective comes next: the fewest are out of step.
 * In a tie, those that went on to MPI_Finalize. */
static void blame_odd_collective(blame_t *blame, cycle_t cycle)
{
    size_t smallest = SIZE_MAX, largest = 0;
    bool is_one_group = true, finalizes = false;

    for (size_t i = 0; i < cycle.count; i++) {
        group_of(blame, cycle.ranks[i])->in_cycle = 0;
    }
    for (size_t i = 0; i < cycle.count; i++) {
        group_of(blame, cycle.ranks[i])->in_cycle++;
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
        blame->telling[rank] = wait;
        return;
    }
}

static void blame_cycle(blame_t *blame, cycle_t cycle)
{
    size_t in_collective = 0;
    bool has_lock = false;

    for (size_t i = 0; i < cycle.count; i++) {
        in_collective += is_in_collective(blame, cycle.ranks[i]);
        has_lock = has_lock || find_wait(&blame->waits, cycle.ranks[i], AWAIT_LOCK);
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
    OWNED size_t *ends = zeroed(graph->count + 1, sizeof(size_t));
    OWNED int32_t *ranks = zeroed((size_t)blame->scene->np, sizeof(int32_t));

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

blame_t blame_assign(const scene_t *scene)
{
    size_t np = (size_t)scene->np;
    blame_t blame = {.scene = scene,
                     .waits = waits_find(scene),
                     .causes = zeroed(np, sizeof(cause_t)),
                     .telling = zeroed(np, sizeof(void *))};
    OWNED bool *is_root = zeroed(np, sizeof(bool));

    for (int32_t rank = 0; rank < scene->np; rank++) {
        blame.telling[rank] = waits_of(&blame.waits, rank);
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
    if (scene->stop == STOP_HANG || scene->quiet_seconds >= 0.2) {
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
    free(blame->telling);
}
