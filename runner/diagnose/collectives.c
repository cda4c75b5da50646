#include "runner/diagnose/collectives.h"

const collective_entry_t *collective_at(const comm_entry_t *comm, uint64_t sequence)
{
    const collective_entry_t *entry = &comm->history[sequence % COLLECTIVE_HISTORY];

    return sequence > 0 && sequence <= comm->collectives &&
                   comm->collectives - sequence < COLLECTIVE_HISTORY && entry->call
               ? entry
               : NULL;
}

bool collective_is_missed(const wait_t *wait, const comm_entry_t *theirs)
{
    const collective_entry_t *call = collective_at(theirs, wait->sequence);

    return theirs->collectives < wait->sequence || (call && call->call != wait_origin(wait));
}

/* The two sides of an intercommunicator name the root differently. */
static bool agree(const member_t *a, const member_t *b, uint64_t sequence)
{
    const collective_entry_t *first = collective_at(a->comm, sequence),
                             *second = collective_at(b->comm, sequence);

    return first && second && first->call == second->call &&
           (a->comm->is_inter || first->root == second->root);
}

/* Boyer and Moore's vote, then a count. Returns whether any member disagrees. */
static bool vote(disagreement_t *found)
{
    size_t lead = 0, voters = 0, agreeing = 0;

    for (const member_t *member = found->members; member < found->members + found->count;
         member++) {
        if (collective_at(member->comm, found->sequence)) {
            found->usual = lead ? found->usual : member;
            lead = agree(found->usual, member, found->sequence) ? lead + 1 : lead - 1;
            voters++;
        }
    }
    for (size_t i = 0; voters && i < found->count; i++) {
        agreeing += agree(found->usual, &found->members[i], found->sequence);
    }
    found->is_tie = 2 * agreeing <= voters;
    return agreeing < voters;
}

disagreement_t disagreement_find(const scene_t *scene, const waits_t *waits)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);

    EACH (wait, *waits) {
        if (wait->comm && call_is_collective(wait_origin(wait)) &&
            g_hash_table_add(seen, (void *)&wait->comm->id)) {
            uint64_t last = wait->comm->collectives;
            disagreement_t found = {
                .sequence = last > COLLECTIVE_HISTORY ? last - COLLECTIVE_HISTORY + 1 : 1};

            found.members = scene_members(scene, wait->comm->id, &found.count);
            for (int i = 0; i < COLLECTIVE_HISTORY; i++, found.sequence++) {
                if (vote(&found)) {
                    return found;
                }
            }
        }
    }
    return (disagreement_t){0};
}

const collective_entry_t *disagreement_of(const disagreement_t *found, const member_t *member)
{
    return agree(found->usual, member, found->sequence)
               ? NULL
               : collective_at(member->comm, found->sequence);
}

char *collective_text(const scene_t *scene, int32_t rank, const collective_entry_t *call,
                      bool with_root)
{
    const char *site = scene_site(scene, rank, call->site);
    char *text = g_strdup(call_name(call->call));

    if (with_root) {
        text_append(&text, " with root %d", call->root);
    }
    if (*site) {
        text_append(&text, " (%s)", site);
    }
    return text;
}

char *collectives_overlap(const scene_t *scene, int32_t rank)
{
    for (size_t i = 0; i < scene->ranks[rank]->count.comms; i++) {
        const collective_entry_t *calls = scene->ranks[rank]->comms[i].overlap;

        if (calls[1].call) {
            g_autofree char *first = collective_text(scene, rank, &calls[0], false);
            g_autofree char *second = collective_text(scene, rank, &calls[1], false);

            return g_strdup_printf(
                "two threads of rank %d were in collectives on %s at once: %s and %s", rank,
                i == 0 ? "MPI_COMM_WORLD" : "one communicator", first, second);
        }
    }
    return NULL;
}

char *collectives_counterpart(const scene_t *scene, int32_t rank, const comm_entry_t *comm)
{
    const collective_entry_t *ours = comm ? collective_at(comm, comm->collectives) : NULL;
    size_t count = 0;
    const member_t *members = ours ? scene_members(scene, comm->id, &count) : NULL;

    for (size_t i = 0; i < count; i++) {
        const collective_entry_t *theirs = collective_at(members[i].comm, comm->collectives);
        bool has_other_root =
            theirs && theirs->call == ours->call && theirs->root != ours->root && !comm->is_inter;
        g_autofree char *made = collective_text(scene, rank, ours, has_other_root);
        g_autofree char *met =
            theirs ? collective_text(scene, members[i].rank, theirs, has_other_root) : NULL;

        if (met && strcmp(made, met) != 0) {
            return g_strdup_printf("the collectives disagree: rank %d called %s, and rank %d %s",
                                   rank, made, members[i].rank, met);
        }
    }
    return NULL;
}
