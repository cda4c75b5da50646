#include "runner/audit/order.h"

#include "runner/audit/freed_sends.h"
#include "runner/audit/windows.h"

/* What a send, or the receive of a synchronous one, tells the other side. */
typedef struct {
    vector_clock_t *clock;
    epoch_t *epoch;
} news_t;

typedef struct {
    int32_t rank;
    vector_clock_t *clock;
} entrant_t;

typedef struct {
    LIST_OF(entrant_t) entrants;
    vector_clock_t *of_all;
    int32_t left;
} meeting_t;

typedef struct {
    traces_t *traces;
    const matching_t *matching;
    uint32_t *next; /* for each trace, the index of the event to play */
    vector_clock_t **clocks;
    GHashTable *news, *meetings; /* by the event; by the collective's key */
    windows_t *windows;          /* one of these two may be NULL */
    freed_sends_t *freed_sends;
} player_t;

static void free_news(void *news)
{
    vector_clock_release(((news_t *)news)->clock);
    epoch_release(((news_t *)news)->epoch);
    g_free(news);
}

static void free_meeting(void *value)
{
    meeting_t *meeting = value;

    EACH (entrant, meeting->entrants) {
        vector_clock_release(entrant->clock);
    }
    g_free(meeting->entrants.items);
    vector_clock_release(meeting->of_all);
    g_free(meeting);
}

static uint32_t number_of(const player_t *player, const trace_t *trace)
{
    return (uint32_t)(trace - player->traces->items);
}

static meeting_t *meeting_of(const player_t *player, const trace_event_t *event)
{
    void *key = (void *)matching_key_of_collective(event);
    meeting_t *meeting = g_hash_table_lookup(player->meetings, key);

    if (!meeting) {
        g_hash_table_insert(player->meetings, key, meeting = g_new0(meeting_t, 1));
    }
    return meeting;
}

static bool hears_all(const trace_event_t *own)
{
    return own->link == FLOW_ALL || (own->link == FLOW_TO_ROOT && own->rank == own->peer);
}

static bool hears(const trace_event_t *own, const entrant_t *entrant)
{
    return own->link == FLOW_FROM_ROOT ? entrant->rank == own->peer
                                       : own->link == FLOW_UPWARD && entrant->rank < own->rank;
}

static bool has_met(const player_t *player, const trace_event_t *own)
{
    const meeting_t *meeting = meeting_of(player, own);
    int32_t missing = own->link == FLOW_FROM_ROOT ? 1 : own->link == FLOW_UPWARD ? own->rank : 0;

    for (size_t i = 0; missing && i < meeting->entrants.count; i++) {
        missing -= hears(own, &meeting->entrants.items[i]);
    }
    return hears_all(own) ? (int64_t)meeting->entrants.count >= own->tag : !missing;
}

/* The event whose end this one is; a probe is its own. */
static const trace_event_t *beginning_of(act_t act)
{
    return act.event->kind == TRACE_DONE     ? trace_event(act.trace, act.event->link)
           : act.event->kind == TRACE_PROBED ? act.event
                                             : trace_event(act.trace, 0);
}

static bool is_ready(const player_t *player, act_t act)
{
    const trace_event_t *begun = beginning_of(act);
    act_t partner = begun->kind ? matching_partner(player->matching, begun) : (act_t){0};

    return begun->kind == TRACE_COLLECTIVE
               ? has_met(player, begun)
               : !matching_is_sure(act, partner) ||
                     partner.trace->events + player->next[number_of(player, partner.trace)] >
                         partner.event;
}

static void leave(player_t *player, uint32_t trace, const trace_event_t *own)
{
    meeting_t *meeting = meeting_of(player, own);

    if (hears_all(own) || own->link == FLOW_UNKNOWN) {
        vector_clock_join(&player->clocks[trace], meeting->of_all);
    }
    EACH (entrant, meeting->entrants) {
        vector_clock_join(&player->clocks[trace], hears(own, entrant) ? entrant->clock : NULL);
    }
    if (++meeting->left == own->tag && own->link != FLOW_UNKNOWN) {
        g_hash_table_remove(player->meetings, (void *)matching_key_of_collective(own));
    }
}

/* Where the other side is not known, the rank may have heard from any that it names. */
static void hear(player_t *player, act_t act, const trace_event_t *begun)
{
    uint32_t trace = number_of(player, act.trace);
    vector_clock_t **clock = &player->clocks[trace];
    act_t partner = matching_partner(player->matching, begun);
    const news_t *news =
        matching_is_sure(act, partner) ? g_hash_table_lookup(player->news, partner.event) : NULL;

    if (news) {
        vector_clock_join(clock, news->clock);
        epoch_complete(news->epoch, vector_clock_now(*clock, trace));
        if (begun->kind != TRACE_PROBED) {
            g_hash_table_remove(player->news, partner.event);
        }
        return;
    }
    for (uint32_t i = 0; i < player->traces->count && !(begun->flags & TRACED_CANCELLED); i++) {
        if (i != trace && (!partner.event || i == number_of(player, partner.trace))) {
            vector_clock_join(clock, player->clocks[i]);
            player->clocks[i]->ticks[i]++;
        }
    }
}

static void exchange(player_t *player, act_t act)
{
    uint32_t trace = number_of(player, act.trace);
    const trace_event_t *event = act.event, *begun = beginning_of(act);
    act_t sender =
        event->kind == TRACE_RECEIVE ? matching_partner(player->matching, event) : (act_t){0};

    if (event->kind == TRACE_SEND || (sender.event && sender.event->flags & TRACED_SYNCHRONOUS)) {
        news_t *news = g_new0(news_t, 1);

        news->epoch = player->windows && event->kind == TRACE_SEND && event->tag == TAG_OF_COMPLETE
                          ? windows_hand_over(player->windows, act)
                          : NULL;
        news->clock = vector_clock_publish(player->clocks[trace], trace);
        g_hash_table_insert(player->news, (void *)event, news);
    } else if (event->kind == TRACE_COLLECTIVE) {
        meeting_t *meeting = meeting_of(player, event);

        vector_clock_join(&meeting->of_all, player->clocks[trace]);
        *PUSH(meeting->entrants) =
            (entrant_t){event->rank, vector_clock_publish(player->clocks[trace], trace)};
    } else if (begun->kind == TRACE_COLLECTIVE) {
        leave(player, trace, begun);
    } else if (begun->kind >= TRACE_SEND && begun->kind <= TRACE_PROBED) {
        hear(player, act, begun);
    }
}

/* The earliest that can be played. Nothing can once a trace that was cut has run out. */
static act_t choose(const player_t *player, bool *is_over)
{
    act_t best = {0};

    *is_over = true;
    EACH (trace, *player->traces) {
        uint32_t next = player->next[number_of(player, trace)];
        act_t act = {trace, trace_event(trace, next)};

        *is_over = *is_over && next >= trace->count && !trace->head.is_cut;
        if (next >= trace->count && trace->head.is_cut) {
            return (act_t){0};
        }
        if (next < trace->count && (!best.event || act.event->time < best.event->time) &&
            is_ready(player, act)) {
            best = act;
        }
    }
    return best;
}

static order_outcome_t play(player_t *player, breach_report_t *report)
{
    bool is_over;

    for (act_t act; (act = choose(player, &is_over)).event;) {
        uint32_t *next = &player->next[number_of(player, act.trace)];

        *next = trace_next(act.trace, *next);
        if ((player->windows && act.event->kind >= TRACE_SEND &&
             windows_play(player->windows, act, report)) ||
            (player->freed_sends && freed_sends_play(player->freed_sends, act, report))) {
            return ORDER_RACE;
        }
        exchange(player, act);
    }
    if (!player->windows) {
        return ORDER_NO_WINDOWS;
    }
    return is_over && !windows_are_overwhelmed(player->windows) ? ORDER_NO_RACE : ORDER_UNFINISHED;
}

order_outcome_t order_find_race(traces_t *traces, const matching_t *matching,
                                breach_report_t *report)
{
    g_autofree uint32_t *next = g_new(uint32_t, traces->count);
    g_autofree vector_clock_t **clocks = g_new(vector_clock_t *, traces->count);
    g_autoptr(GHashTable) news = g_hash_table_new_full(NULL, NULL, NULL, free_news);
    g_autoptr(GHashTable) meetings = g_hash_table_new_full(NULL, NULL, NULL, free_meeting);
    player_t player = {traces,
                       matching,
                       next,
                       clocks,
                       news,
                       meetings,
                       windows_create(traces, clocks),
                       freed_sends_create(traces, matching, clocks)};

    if (!player.windows && !player.freed_sends) {
        return ORDER_NO_WINDOWS;
    }
    for (size_t i = 0; i < traces->count; i++) {
        next[i] = 1;
        clocks[i] = vector_clock_create(traces->count);
        clocks[i]->ticks[i] = 1;
    }

    order_outcome_t outcome = play(&player, report);
    g_clear_pointer(&player.windows, windows_free);
    g_clear_pointer(&player.freed_sends, freed_sends_free);
    for (size_t i = 0; i < traces->count; i++) {
        vector_clock_release(clocks[i]);
    }
    return outcome;
}
