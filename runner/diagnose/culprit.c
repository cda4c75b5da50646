#include "runner/diagnose/culprit.h"

#include <stdlib.h>

static char *fault_that(const scene_t *scene, const firing_entry_t *firing)
{
    g_autofree char *title = scene_spec_title(scene, firing->spec);
    action_t action = firing->spec < scene->schedule->spec_count
                          ? fault_at(scene->schedule->specs[firing->spec].fault)->action
                          : ACTION_DROP;
    return g_strdup_printf("; %s %s it", title, action == ACTION_DROP ? "dropped" : "holds");
}

static bool is_lasting(const scene_t *scene, const firing_entry_t *firing)
{
    if (firing->spec >= scene->schedule->spec_count) {
        return true;
    }
    const spec_words_t *words = &scene->schedule->specs[firing->spec];
    return fault_at(words->fault)->action == ACTION_DROP || spec_duration(words) == FOREVER;
}

/* The latest firing at `rank` that took something away for good. */
static const firing_entry_t *lasting_firing(const scene_t *scene, int32_t rank, int32_t peer)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    for (size_t i = snapshot->count.firings; i-- > 0;) {
        const firing_entry_t *firing = &snapshot->firings[i];
        if ((peer == NO_PEER || firing->peer == peer || firing->peer == NO_PEER) &&
            is_lasting(scene, firing)) {
            return firing;
        }
    }
    return NULL;
}

static const event_t *last_missing_send(const scene_t *scene, int32_t sender, int32_t victim)
{
    const snapshot_t *snapshot = scene->ranks[sender];
    for (size_t i = snapshot->count.events; i-- > 0;) {
        const event_t *event = &snapshot->events[i];
        if (event->kind == EVENT_SENT && event->peer == victim &&
            scene->missing_kinds[event->message] > 0) {
            return event;
        }
    }
    return NULL;
}

static char *lost_message(const scene_t *scene, int32_t rank, const wait_t *wait)
{
    int32_t first = wait && wait->peer != NO_PEER ? wait->peer : 0;

    /* The peer that it waits for is asked first. */
    for (int32_t i = 0; i < scene->np; i++) {
        int32_t sender = (first + i) % scene->np;
        const firing_entry_t *firing = lasting_firing(scene, sender, rank);
        const event_t *event = last_missing_send(scene, sender, rank);
        if (firing && (firing->point >= MESSAGE_COUNT || firing->peer != rank)) {
            firing = NULL;
        }
        if (!firing && (!event || i > 0)) {
            continue;
        }
        message_t message = firing ? firing->point : event->message;
        bool is_awaited = wait && wait->awaiting == AWAIT_REPLY && wait->step == message;
        g_autofree char *cause =
            firing ? fault_that(scene, firing) : g_strdup(", and it never arrived");
        return g_strdup_printf(
            "rank %d sent %s%s at %.3f s%s", sender, is_awaited ? "it" : "the ",
            is_awaited ? "" : message_title(message),
            snapshot_seconds(scene->ranks[sender], firing ? firing->time : event->time), cause);
    }
    return g_strdup_printf("%d of the messages sent to it never arrived",
                           (int)scene->missing[rank]);
}

static char *lost_on_link(const scene_t *scene, int32_t rank, bool is_completion)
{
    const link_entry_t *link = link_to(scene->ranks[rank], NO_PEER, is_completion);
    if (!link && is_completion) {
        return g_strdup("UCP has nothing pending for this request: MPI missed its completion");
    }
    int32_t other = link ? link->peer : peer_of_queued_send(scene, rank);
    const firing_entry_t *firing = lasting_firing(scene, rank, other);
    g_autofree char *cause = firing ? fault_that(scene, firing) : g_strdup("");
    g_autofree char *peer =
        other == NO_PEER ? g_strdup("a peer") : g_strdup_printf("rank %d", other);

    return is_completion
               ? g_strdup_printf("an operation on its link to %s never completed%s", peer, cause)
               : g_strdup_printf("its link to %s takes nothing more%s", peer, cause);
}

static char *stalled(const scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    for (size_t i = 0; i < snapshot->count.threads; i++) {
        if (snapshot->threads[i].paused_until == FOREVER) {
            g_autofree char *title = scene_spec_title(scene, snapshot->threads[i].paused_spec);
            return g_strdup_printf("it makes no progress: %s holds it at %s", title,
                                   point_info(snapshot->threads[i].paused_point)->name);
        }
    }
    return g_strdup("it makes no progress");
}

static char *with_last_fault(const scene_t *scene, int32_t rank, const char *text, bool by_fault)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    if (!by_fault || snapshot->count.firings == 0) {
        return g_strdup(text);
    }
    const firing_entry_t *firing = &snapshot->firings[snapshot->count.firings - 1];
    g_autofree char *title = scene_spec_title(scene, firing->spec);
    return g_strdup_printf("%s; %s did that at %s", text, title, point_info(firing->point)->name);
}

static char *near_miss(const scene_t *scene, const wait_t *wait)
{
    envelope_t arrived;
    scene_envelope(scene, wait->rank, wait->near_miss->tag, UINT64_MAX, &arrived);
    return g_strdup_printf("nothing matches; near miss: rank %d sent tag %d (%s)%s", arrived.source,
                           arrived.tag, text_bytes(wait->near_miss->bytes).text,
                           arrived.comm != wait->comm ? " on another communicator" : "");
}

static char *lock_holders(const scene_t *scene, const wait_t *wait)
{
    g_autofree int32_t *holders = NULL;
    size_t count = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (lock_blocks(scene, wait, rank)) {
            *APPEND(holders, count) = rank;
        }
    }
    if (count == 0) {
        return g_strdup("no rank is known to hold the lock");
    }
    g_autofree char *list = text_rank_list(holders, count);
    return g_strdup_printf("deadlock: the lock is held by rank%s %s", count > 1 ? "s" : "", list);
}

/* The collective that others wait in and that this rank has not joined. */
static const wait_t *missed_collective(const blame_t *blame, int32_t rank)
{
    const snapshot_t *snapshot = blame->scene->ranks[rank];
    const wait_t *earliest = NULL;

    for (size_t i = 0; i < blame->waits.count; i++) {
        const wait_t *wait = &blame->waits.items[i];
        for (size_t j = 0;
             wait->awaiting == AWAIT_COLLECTIVE && wait->comm && j < snapshot->count.comms; j++) {
            const comm_entry_t *ours = &snapshot->comms[j];
            if (ours->id == wait->comm->id && collective_is_missed(wait, ours) &&
                (!earliest ||
                 (earliest->comm->id == ours->id && wait->sequence < earliest->sequence))) {
                earliest = wait;
            }
        }
    }
    return earliest;
}

static char *about_peer(const blame_t *blame, const wait_t *wait, const char *text)
{
    const wait_t *theirs =
        wait && wait->peer != NO_PEER ? waits_of(&blame->waits, wait->peer) : NULL;
    return theirs
               ? g_strdup_printf("%s; rank %d is in %s", text, wait->peer, call_name(theirs->call))
               : g_strdup(text);
}

static char *held_lock(const scene_t *scene, int32_t rank)
{
    if (scene->ranks[rank]->count.locks == 0) {
        return g_strdup("deadlock: it waits for a rank that wants an RMA lock");
    }

    if (scene->ranks[rank]->rank.head.flags & RANK_USES_SHMEM) {
        return g_strdup("deadlock: it still holds a lock of shmem_set_lock");
    }

    const lock_entry_t *lock = scene->ranks[rank]->locks;
    int32_t target = scene_world_rank(scene, scene_comm(scene, rank, lock->window), lock->target);
    g_autofree char *whose =
        target == NO_PEER ? g_strdup("every rank's") : g_strdup_printf("rank %d's", target);
    return g_strdup_printf("deadlock: it still holds %s lock on %s window",
                           lock->exclusive ? "an exclusive" : "a shared", whose);
}

/* Names both calls. In a tie, a rank on the usual side is set against the others. */
static char *other_collective(const blame_t *blame, int32_t rank)
{
    const disagreement_t *found = &blame->disagreement;
    const member_t *own = NULL, *other = found->usual;

    for (size_t i = 0; i < found->count; i++) {
        own = found->members[i].rank == rank ? &found->members[i] : own;
    }
    for (size_t i = 0; own && !disagreement_of(found, own) && i < found->count; i++) {
        other = disagreement_of(found, &found->members[i]) ? &found->members[i] : other;
    }

    const collective_entry_t *ours = own ? collective_at(own->comm, found->sequence) : NULL,
                             *theirs = collective_at(other->comm, found->sequence);
    if (!ours) {
        return g_strdup("its collective calls are out of step");
    }
    g_autofree char *made = collective_text(blame->scene, rank, ours, ours->call == theirs->call);
    g_autofree char *due =
        collective_text(blame->scene, other->rank, theirs, ours->call == theirs->call);
    return g_strdup_printf("it called %s instead of %s, as rank %d%s did", made, due, other->rank,
                           found->is_tie || found->count < 3 ? "" : " and most others");
}

static char *unmatched_receive(const blame_t *blame, const wait_t *wait)
{
    int32_t sender =
        call_kind(wait_origin(wait)) == KIND_NEIGHBORS ? unread_block(blame->scene, wait) : NO_PEER;

    return sender != NO_PEER ? g_strdup_printf("its neighbours do not match: it waits for rank %d, "
                                               "and rank %d's block lies unread",
                                               wait->peer, sender)
           : wait->awaiting == AWAIT_WRITE
               ? g_strdup("the others wait too, and none has written the value")
           : wait->near_miss ? near_miss(blame->scene, wait)
                             : about_peer(blame, wait, "nothing matches this receive");
}

static char *reason(const blame_t *blame, int32_t rank)
{
    const scene_t *scene = blame->scene;
    const record_head_t *head = &scene->ranks[rank]->rank.head;
    const wait_t *wait = blame->key_wait[rank], *missed = missed_collective(blame, rank);

    if (blame->disagreement.sequence && (blame->causes[rank] == CAUSE_SKIPPED_COLLECTIVE ||
                                         blame->causes[rank] == CAUSE_MISMATCHED_COLLECTIVE)) {
        return other_collective(blame, rank);
    }
    switch (blame->causes[rank]) {
    case CAUSE_STARVED_WORKER:
        return g_strdup(
            blame_polls_no_worker(blame, rank) ? "its polls of the window never progress UCX, so "
                                                 "the requests of other ranks lie unread"
            : wait_is_in_transfer(wait)
                ? "it progresses only one worker, and a message waits on another"
                : "it does not progress the pml worker, on which a point-to-point message waits");
    case CAUSE_CONCURRENT_COLLECTIVES:
        return collectives_overlap(scene, rank);
    case CAUSE_DEAD:
        return scene_state(scene, rank) == STATE_HOST_LOST
                   ? g_strdup_printf("its host %s has vanished", head->host)
                   : with_last_fault(scene, rank, "it is dead", head->ending.kind == END_INJECTED);
    case CAUSE_STOPPED:
        return with_last_fault(scene, rank, "it is stopped by a signal", head->flags & RANK_FROZEN);
    case CAUSE_STALLED:
        return stalled(scene, rank);
    case CAUSE_BLOCKED:
        return g_strdup("all its threads wait on locks of the program's own");
    case CAUSE_LOST_MESSAGE:
        return lost_message(scene, rank, wait);
    case CAUSE_LOST_COMPLETION:
    case CAUSE_BLOCKED_LINK:
        return lost_on_link(scene, rank, blame->causes[rank] == CAUSE_LOST_COMPLETION);
    case CAUSE_EXITED_EARLY:
        return g_strdup(wait ? "it finished early, while another rank still needs it"
                             : "it exited early, while another rank still needs it");
    case CAUSE_UNMATCHED_RECEIVE:
        return unmatched_receive(blame, wait);
    case CAUSE_UNMATCHED_SEND:
        return about_peer(blame, wait, "no receive matches this send");
    case CAUSE_LOCK_DEADLOCK:
        return wait->awaiting == AWAIT_LOCK ? lock_holders(scene, wait) : held_lock(scene, rank);
    case CAUSE_DEADLOCK:
        return about_peer(blame, wait, "deadlock: it is in a cycle of waits");
    case CAUSE_SKIPPED_COLLECTIVE:
        if (missed && wait_origin(missed) == wait_origin(wait)) {
            return g_strdup_printf("the others wait in %s on another communicator, window or file",
                                   call_name(wait_origin(missed)));
        }
        return missed
                   ? g_strdup_printf("it skipped the %s that others wait in, and called %s",
                                     call_name(wait_origin(missed)), call_name(wait_origin(wait)))
                   : g_strdup("the other ranks skipped this collective");
    case CAUSE_MISMATCHED_COLLECTIVE:
        return g_strdup(
            wait->awaiting == AWAIT_FINALIZE
                ? "all have joined, and wait for the launcher or for each other"
                : "all have joined, yet it cannot finish: do the roots and counts agree?");
    default:
        return g_strdup(scene_state(scene, rank) == STATE_ABSENT ? "it has not started MPI yet"
                        : wait ? "it is busy, and does not poll: slow, or in a loop"
                               : "it is busy outside MPI: slow, not hung");
    }
}

char *explain_culprit(const blame_t *blame, int32_t rank, const char *indent)
{
    g_autofree char *why = reason(blame, rank);
    char *lines = g_strdup_printf("%s%s\n", indent, why);
    cause_t cause = blame->causes[rank];
    const wait_t *wait = blame->key_wait[rank], *missed = missed_collective(blame, rank);

    if (missed && (cause == CAUSE_UNMATCHED_RECEIVE || cause == CAUSE_UNMATCHED_SEND) &&
        !wait->near_miss && !call_is_collective(wait_origin(wait))) {
        text_append(&lines, "%sit has not joined, or has skipped, the %s that others wait in\n",
                    indent, call_name(wait_origin(missed)));
    }
    return lines;
}
