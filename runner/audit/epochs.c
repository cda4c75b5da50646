#include "runner/audit/epochs.h"

/* What one origin has under way at one target, in one context. */
typedef struct {
    part_t *part;
    epoch_t *updates, *fetches;
    LIST_OF(access_t *) lookers; /* reads that may see a flag */
} traffic_t;

static void traffic_free(void *value)
{
    traffic_t *traffic = value;

    epoch_release(traffic->updates);
    epoch_release(traffic->fetches);
    EACH (looker, traffic->lookers) {
        access_release(*looker);
    }
    g_free(traffic->lookers.items);
    g_free(traffic);
}

GHashTable *epochs_create(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, traffic_free);
}

static void *traffic_key(int32_t target, int32_t context)
{
    return (void *)((uint64_t)(uint32_t)context << 32 | (uint32_t)target);
}

void epochs_add(const play_t *play, part_t *part, access_t *access)
{
    const trace_event_t *event = play->act.event;
    traffic_t *traffic =
        g_hash_table_lookup(play->member->traffic, traffic_key(event->peer, event->tag));

    if (!traffic) {
        g_hash_table_insert(play->member->traffic, traffic_key(event->peer, event->tag),
                            traffic = g_memdup2(&(traffic_t){.part = part}, sizeof(*traffic)));
    }

    epoch_t **epoch = event->flags & TRACED_READS ? &traffic->fetches : &traffic->updates;
    *epoch = *epoch ? *epoch : g_memdup2(&(epoch_t){.holders = 1}, sizeof(epoch_t));
    (access->epoch = *epoch)->holders++;
    access->follows = traffic->updates ? traffic->updates->fenced : NULL;
    if (access->follows) {
        access->follows->holders++;
    }
}

void epochs_add_looker(const play_t *play, access_t *looker)
{
    const trace_event_t *event = play->act.event;
    traffic_t *traffic =
        g_hash_table_lookup(play->member->traffic, traffic_key(event->peer, event->tag));

    *PUSH(traffic->lookers) = g_rc_box_acquire(looker);
}

/* Returns whether nothing of it is left. */
static gboolean synchronise(void *key, void *value, void *context)
{
    const play_t *play = context;
    const trace_event_t *event = play->act.event;
    traffic_t *traffic = value;
    instant_t now = vector_clock_now(*play->clock, play->trace);

    if ((uint64_t)key >> 32 != (uint32_t)event->tag) {
        return false;
    }
    if (event->kind == TRACE_ORDER) {
        if (traffic->updates && traffic->updates->holders > 1) {
            traffic->updates->is_fenced = true;
            traffic->updates =
                g_memdup2(&(epoch_t){.fenced = traffic->updates, .holders = 1}, sizeof(epoch_t));
        }
        return false;
    }
    epoch_complete(traffic->fetches, now);
    g_clear_pointer(&traffic->fetches, epoch_release);
    if (event->kind == TRACE_UNLOCK || !(event->flags & TRACED_LOCAL)) {
        epoch_complete(traffic->updates, now);
        g_clear_pointer(&traffic->updates, epoch_release);
    }
    for (; event->kind == TRACE_FLUSH && traffic->lookers.count; traffic->lookers.count--) {
        play_observe(play, traffic->part, traffic->lookers.items[traffic->lookers.count - 1]);
        access_release(traffic->lookers.items[traffic->lookers.count - 1]);
    }
    return !traffic->updates && !traffic->lookers.count;
}

void epochs_synchronise(const play_t *play)
{
    void *key = traffic_key(play->act.event->peer, play->act.event->tag);
    traffic_t *traffic = g_hash_table_lookup(play->member->traffic, key);

    if (play->act.event->peer == TRACE_ANY) {
        g_hash_table_foreach_remove(play->member->traffic, synchronise, (void *)play);
    } else if (traffic && synchronise(key, traffic, (void *)play)) {
        g_hash_table_remove(play->member->traffic, key);
    }
}

epoch_t *epochs_hand_over(const play_t *play)
{
    traffic_t *traffic =
        g_hash_table_lookup(play->member->traffic, traffic_key(play->act.event->peer, 0));

    if (!traffic) {
        return NULL;
    }
    epoch_complete(traffic->fetches, vector_clock_now(*play->clock, play->trace));
    g_clear_pointer(&traffic->fetches, epoch_release);
    return g_steal_pointer(&traffic->updates);
}
