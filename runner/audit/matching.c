#include "runner/audit/matching.h"

#include "protocol/calls.h"
#include "protocol/hash.h"
#include "runner/audit/signatures.h"

typedef struct {
    LIST_OF(act_t) sends;
    size_t received;
    bool is_mixed; /* its messages have several types */
} channel_t;

static void *key_of(const trace_event_t *event, int32_t from, int32_t to, int32_t tag)
{
    return (void *)hash_mix(
        hash_mix(hash_mix(event->object + (event->flags & TRACED_SIDE), (uint32_t)from),
                 (uint32_t)to),
        (uint32_t)tag);
}

static void free_channel(void *channel)
{
    g_free(((channel_t *)channel)->sends.items);
    g_free(channel);
}

static void add_sends(GHashTable *channels, trace_t *trace)
{
    EACH_EVENT(event, trace)
    {
        if (event->kind == TRACE_SEND && !(event->flags & TRACED_CANCELLED)) {
            void *key = key_of(event, event->rank, event->peer, event->tag);
            channel_t *channel = g_hash_table_lookup(channels, key);

            if (!channel) {
                g_hash_table_insert(channels, key, channel = g_new0(channel_t, 1));
            }
            *PUSH(channel->sends) = (act_t){trace, event};
            channel->is_mixed |= event->type != channel->sends.items->event->type;
        }
    }
}

static void pair(matching_t *matching, const trace_event_t *event, act_t partner)
{
    g_hash_table_insert(matching->partners, (void *)event, g_memdup2(&partner, sizeof(partner)));
}

/* A wildcard that was never settled may have taken any message of its communicator. */
static void add_receives(matching_t *matching, GHashTable *channels, trace_t *trace)
{
    g_autoptr(GHashTable) unsure = g_hash_table_new(NULL, NULL);

    EACH_EVENT(event, trace)
    {
        if ((event->kind != TRACE_RECEIVE && event->kind != TRACE_PROBED) ||
            event->flags & TRACED_CANCELLED) {
            continue;
        }
        if (event->peer == TRACE_ANY || event->tag == TRACE_ANY) {
            g_hash_table_add(unsure, (void *)event->object);
        }

        channel_t *channel =
            g_hash_table_lookup(channels, key_of(event, event->peer, event->rank, event->tag));
        if (channel && channel->received < channel->sends.count &&
            !g_hash_table_contains(unsure, (void *)event->object)) {
            act_t send = channel->sends.items[channel->received];

            channel->received += event->kind == TRACE_RECEIVE;
            /* Threads may have been in another order than their events, which then matters. */
            if (channel->is_mixed && (trace->head.has_threads || send.trace->head.has_threads)) {
                continue;
            }
            pair(matching, event, send);
            if (event->kind == TRACE_RECEIVE && send.event->flags & TRACED_SYNCHRONOUS) {
                pair(matching, send.event, (act_t){trace, event});
            }
        }
    }
}

static void add_unreceived(void *key, void *value, void *matching)
{
    const channel_t *channel = value;

    (void)key;
    for (size_t i = channel->received; i < channel->sends.count; i++) {
        *PUSH(((matching_t *)matching)->unreceived) = channel->sends.items[i];
    }
}

matching_t matching_create(traces_t *traces)
{
    g_autoptr(GHashTable) channels = g_hash_table_new_full(NULL, NULL, NULL, free_channel);
    matching_t matching = {.partners = g_hash_table_new_full(NULL, NULL, NULL, g_free)};

    EACH (trace, *traces) {
        add_sends(channels, trace);
    }
    EACH (trace, *traces) {
        add_receives(&matching, channels, trace);
    }
    g_hash_table_foreach(channels, add_unreceived, &matching);
    return matching;
}

void matching_clear(matching_t *matching)
{
    g_hash_table_unref(matching->partners);
    g_free(matching->unreceived.items);
}

act_t matching_partner(const matching_t *matching, const trace_event_t *event)
{
    const act_t *partner = g_hash_table_lookup(matching->partners, event);

    return partner ? *partner : (act_t){0};
}

uint64_t matching_key_of_collective(const trace_event_t *event)
{
    return hash_mix(event->object, (uint64_t)event->start);
}

/* The call that a signature belongs to. */
static act_t call_of(act_t act)
{
    return (act_t){act.trace, act.event->kind == TRACE_SIGNATURE
                                  ? trace_event(act.trace, act.event->link)
                                  : act.event};
}

static bool differ(act_t one, act_t other, breach_report_t *report)
{
    act_t call = call_of(one), other_call = call_of(other);
    char *how = (call.event->flags | other_call.event->flags) & TRACED_SPARED
                    ? NULL
                    : signatures_compare(signatures_find(one.trace, one.event->type),
                                         signatures_find(other.trace, other.event->type),
                                         MIN(one.event->size, other.event->size));

    if (how) {
        *report = (breach_report_t){
            call,
            other_call,
            g_strdup_printf("the types of %s and %s do not match", call_name(call.event->call),
                            call_name(other_call.event->call)),
            how,
            "the standard forbids this",
            "give both sides the same basic types in the same order, or use MPI_PACKED"};
    }
    return how != NULL;
}

/* Each signature of a collective is held against the longest before it. */
static bool differs_from_collective(GHashTable *longest, act_t signature, breach_report_t *report)
{
    void *key = (void *)matching_key_of_collective(call_of(signature).event);
    const act_t *earlier = g_hash_table_lookup(longest, key);

    if (earlier && differ(signature, *earlier, report)) {
        return true;
    }
    if (!earlier || signature.event->size > earlier->event->size) {
        g_hash_table_insert(longest, key, g_memdup2(&signature, sizeof(signature)));
    }
    return false;
}

bool matching_find_mismatch(const matching_t *matching, traces_t *traces, breach_report_t *report)
{
    g_autoptr(GHashTable) longest = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    EACH (trace, *traces) {
        EACH_EVENT(event, trace)
        {
            act_t act = {trace, event}, send = event->kind == TRACE_RECEIVE && event->type
                                                   ? matching_partner(matching, event)
                                                   : (act_t){0};

            if ((send.event && differ(act, send, report)) ||
                (event->kind == TRACE_SIGNATURE && differs_from_collective(longest, act, report))) {
                return true;
            }
        }
    }
    return false;
}
