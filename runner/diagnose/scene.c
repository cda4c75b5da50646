#include "runner/diagnose/scene.h"

#include <stdlib.h>
#include <string.h>

static int compare_members(const void *first, const void *second)
{
    const comm_entry_t *a = ((const member_t *)first)->comm, *b = ((const member_t *)second)->comm;
    return a->id != b->id       ? COMPARE(a->id, b->id)
           : a->side != b->side ? COMPARE(a->side, b->side)
                                : COMPARE(a->rank, b->rank);
}

static void count_messages(scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];

    for (size_t i = 0; i < snapshot->count.sent; i++) {
        if (scene_has_rank(scene, snapshot->sent[i].peer)) {
            scene->missing[snapshot->sent[i].peer] += snapshot->sent[i].count;
        }
    }
    for (int message = 0; message < MESSAGE_COUNT; message++) {
        uint32_t arrived = (uint32_t)snapshot->rank.head.arrived[message];
        scene->missing[rank] -= arrived;
        scene->missing_kinds[message] +=
            (int64_t)(uint32_t)snapshot->rank.head.sent[message] - arrived;
    }
}

void scene_index(scene_t *scene, const snapshots_t *snapshots, int32_t np)
{
    static const snapshot_t absent;
    static const rank_stacks_t no_stacks;

    for (size_t i = 0; i < snapshots->count; i++) {
        const record_head_t *head = &snapshots->items[i].rank.head;
        np = head->rank >= np ? head->rank + 1 : np;
        np = head->world_size > np && head->world_size <= MAX_RANKS ? head->world_size : np;
    }
    scene->np = np > 0 ? np : 0;
    scene->ranks = g_malloc0_n((size_t)scene->np, sizeof(void *));
    scene->missing = g_malloc0_n((size_t)scene->np, sizeof(*scene->missing));
    scene->stacks = g_malloc0_n((size_t)scene->np, sizeof(void *));
    for (int32_t rank = 0; rank < scene->np; rank++) {
        scene->ranks[rank] = &absent;
        scene->stacks[rank] = &no_stacks;
    }
    EACH (stacks, scene->evidence.ranks) {
        if (scene_has_rank(scene, stacks->rank)) {
            scene->stacks[stacks->rank] = stacks;
        }
    }
    for (size_t i = 0; i < snapshots->count; i++) {
        scene->ranks[snapshots->items[i].rank.head.rank] = &snapshots->items[i];
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        count_messages(scene, rank);
        scene->has_halted_rank =
            scene->has_halted_rank || state_is_halted(scene_state(scene, rank));
        for (size_t i = 0; i < scene->ranks[rank]->count.comms; i++) {
            *APPEND(scene->members, scene->member_count) =
                (member_t){&scene->ranks[rank]->comms[i], rank};
        }
    }
    /* The messages of a spin were on their way when the ranks were parked. */
    bool misses_only_spin = scene->has_spin;
    for (int message = 0; message < MESSAGE_COUNT; message++) {
        if (scene->has_spin && message_may_be_spin((message_t)message)) {
            scene->missing_kinds[message] = 0;
        }
        misses_only_spin = misses_only_spin && scene->missing_kinds[message] <= 0;
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        scene->missing[rank] = misses_only_spin ? 0 : (int32_t)scene->missing[rank]; /* they wrap */
    }
    sort(scene->members, scene->member_count, sizeof(member_t), compare_members);
}

void scene_clear(scene_t *scene)
{
    free(scene->ranks);
    free(scene->missing);
    free(scene->members);
    free(scene->stacks);
    schema_clear(&evidence_schema, &scene->evidence);
}

const comm_entry_t *scene_comm(const scene_t *scene, int32_t rank, uint64_t handle)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    for (size_t i = 0; i < snapshot->count.comms; i++) {
        if (snapshot->comms[i].handle == handle) {
            return &snapshot->comms[i];
        }
    }
    return NULL;
}

static size_t first_not_below(const scene_t *scene, comm_entry_t wanted)
{
    size_t low = 0, high = scene->member_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_members(&scene->members[middle], &(member_t){.comm = &wanted}) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const member_t *scene_members(const scene_t *scene, uint64_t id, size_t *count)
{
    size_t first = first_not_below(scene, (comm_entry_t){.id = id, .rank = INT32_MIN});
    *count =
        first_not_below(scene, (comm_entry_t){.id = id, .side = UINT8_MAX, .rank = INT32_MAX}) -
        first;
    return *count ? &scene->members[first] : NULL;
}

int32_t scene_world_rank(const scene_t *scene, const comm_entry_t *comm, int32_t peer)
{
    if (!comm || peer < 0) {
        return NO_PEER;
    }
    comm_entry_t wanted = {.id = comm->id, .side = comm->is_inter && !comm->side, .rank = peer};
    size_t index = first_not_below(scene, wanted);
    return index < scene->member_count &&
                   compare_members(&scene->members[index], &(member_t){.comm = &wanted}) == 0
               ? scene->members[index].rank
               : NO_PEER;
}

bool scene_envelope(const scene_t *scene, int32_t rank, uint64_t tag, uint64_t mask,
                    envelope_t *envelope)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    const model_t *model = scene_model(scene, rank);

    *envelope = (envelope_t){.source = NO_PEER, .any_source = true, .any_tag = true};
    if (!model->read_tag) {
        return false;
    }

    tag_parts_t parts = model->read_tag(tag, mask);
    for (size_t i = 0; i < snapshot->count.comms; i++) {
        if (snapshot->comms[i].context == parts.context) {
            envelope->comm = &snapshot->comms[i];
        }
    }
    envelope->tag = parts.tag;
    envelope->any_tag = parts.any_tag;
    envelope->any_source = parts.source == NO_PEER;
    envelope->source = scene_world_rank(scene, envelope->comm, parts.source);
    return true;
}

const char *scene_site(const scene_t *scene, int32_t rank, uint64_t address)
{
    EACH (site, scene->stacks[rank]->sites) {
        if ((uint64_t)site->address == address) {
            return site->location;
        }
    }
    return "";
}

char *scene_spec_title(const scene_t *scene, size_t index)
{
    if (index >= scene->schedule->spec_count) {
        return g_strdup("a fault armed through libfiu");
    }
    char *title = spec_text(&scene->schedule->specs[index]);
    char *words = strchr(title, ':');
    if (!words) {
        return title;
    }
    /* A colon that no key follows is part of a place. */
    for (char *c = words; (c = strchr(c, ':')); c++) {
        *c = c[1 + strcspn(c + 1, ":=")] == '=' ? ' ' : ':';
    }
    char *result = g_strdup_printf("%.*s (%s)", (int)(words - title), title, words + 1);
    free(title);
    return result;
}
