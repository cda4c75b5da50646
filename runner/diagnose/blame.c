#include "runner/diagnose/blame.h"

#include "runner/diagnose/cycles.h"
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

/* MPI still waits for a request that UCP has finished with. */
static const wait_t *missed_completion(const blame_t *blame, int32_t rank)
{
    const wait_t *waits = waits_of(&blame->waits, rank);

    /* MPICH's pending receives are not among UCP's requests on record. */
    if (blame->scene->ranks[rank]->rank.head.flags & RANK_IS_MPICH) {
        return NULL;
    }
    for (size_t i = 0; i < waits_count_of(&blame->waits, rank); i++) {
        call_kind_t kind = waits[i].request ? call_kind(waits[i].request->call) : KIND_NONE;

        if ((kind == KIND_SEND || kind == KIND_RECEIVE) && !waits[i].op &&
            (blame->scene->ranks[rank]->count.ops == 0 ||
             (call_manner(waits[i].request->call) == MANNER_PREPARES && waits[i].comm &&
              waits[i].comm->context >= 0 && !waits[i].unseen)) &&
            !(blame->scene->ranks[rank]->rank.head.flags & RANK_OP_OVERFLOW)) {
            return &waits[i];
        }
    }
    return NULL;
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
           (blame->scene->missing[rank] > 0 || link_to(snapshot, NO_PEER, false) ||
            (snapshot->rank.head.flags & RANK_WRITE_WAITS));
}

bool blame_polls_no_worker(const blame_t *blame, int32_t rank)
{
    call_t call = blame->key_wait[rank]->call;

    return (blame->scene->ranks[rank]->rank.head.flags & RANK_POLLS_NO_WORKER) &&
           (call_kind(call) == KIND_RMA || call_kind(call) == KIND_FLUSH) &&
           blame->scene->missing[rank] > 0;
}

/* Then a message that has not arrived may never have left. */
static bool any_starves_write(const blame_t *blame)
{
    for (int32_t rank = 0; rank < blame->scene->np; rank++) {
        if (blame->key_wait[rank] && starves_worker(blame, rank) &&
            (blame->scene->ranks[rank]->rank.head.flags & RANK_WRITE_WAITS)) {
            return true;
        }
    }
    return false;
}

/* With every rank polling and none moving, nothing is still on its way: what
 * was sent and has not arrived is lost. */
static cause_t cause_of_loss(blame_t *blame, int32_t rank, bool may_be_unsent)
{
    const scene_t *scene = blame->scene;
    const wait_t *wait;

    if (scene->stop != STOP_HANG || scene->has_halted_rank) {
        return CAUSE_NONE;
    }
    if (blame_polls_no_worker(blame, rank)) {
        return CAUSE_STARVED_WORKER;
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
    if (scene->missing[rank] > 0 && !is_deaf && !may_be_unsent) {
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
    }
    bool may_be_unsent = any_starves_write(&blame);
    for (int32_t rank = 0; rank < scene->np; rank++) {
        blame.causes[rank] = cause_of_state(scene, &blame.waits, rank);
        if (!blame.causes[rank]) {
            blame.causes[rank] = cause_of_loss(&blame, rank, may_be_unsent);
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
