#include "runner/watch/snapshot.h"

#include <stdlib.h>
#include <string.h>

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

static int32_t checked_peer(int32_t peer)
{
    return peer >= 0 && peer < MAX_RANKS ? peer : NO_PEER;
}

static uint16_t own_point(const numbering_t *numbering, unsigned point)
{
    point_t own = numbering->points[point % POINT_MAX];

    return (uint16_t)(own == POINT_NONE ? POINT_FIU : own); /* some point of the program's */
}

static void renumber_call(const numbering_t *numbering, uint16_t *call)
{
    size_t count = numbering->calls.count;

    *call = *call >= (count ? count : CALL_COUNT) ? CALL_nothing
            : count                               ? (uint16_t)numbering->calls.items[*call]
                                                  : *call;
}

static void renumber_survey(survey_t *survey, const numbering_t *numbering)
{
    survey_t theirs = *survey;

    memset(survey->hits, 0, sizeof(survey->hits));
    survey->fired = (point_set_t){{0}};
    for (point_t point = 0; point < POINT_NONE; point++) {
        point_t own = numbering->points[point];

        if (own != POINT_NONE) {
            survey->hits[own] = theirs.hits[point];
        }
        if (own != POINT_NONE && point_set_has(&theirs.fired, point)) {
            point_set_add(&survey->fired, own);
        }
    }
    for (size_t i = 0; i < MAX_POOLS; i++) {
        END_TEXT(survey->pools[i].name);
    }
    for (size_t i = 0; i < (size_t)MAX_PREEMPTED_THREADS * MAX_PREEMPTED; i++) {
        END_TEXT(survey->preempted[i / MAX_PREEMPTED].places[i % MAX_PREEMPTED]);
    }
}

static void renumber(snapshot_t *snapshot, const numbering_t *numbering)
{
    for (size_t i = 0; i < snapshot->count.threads; i++) {
        snapshot->threads[i].paused_point = own_point(numbering, snapshot->threads[i].paused_point);
        renumber_call(numbering, &snapshot->threads[i].call);
        renumber_call(numbering, &snapshot->threads[i].polled_call);
    }
    for (size_t i = 0; i < snapshot->count.firings; i++) {
        snapshot->firings[i].point = own_point(numbering, snapshot->firings[i].point);
    }
    for (size_t i = 0; i < snapshot->count.awaited; i++) {
        renumber_call(numbering, &snapshot->awaited[i].call);
    }
    for (size_t i = 0; i < snapshot->count.comms; i++) {
        comm_entry_t *comm = &snapshot->comms[i];

        renumber_call(numbering, &comm->last_collective);
        renumber_call(numbering, &comm->overlap[0].call);
        renumber_call(numbering, &comm->overlap[1].call);
        for (size_t j = 0; j < COLLECTIVE_HISTORY; j++) {
            renumber_call(numbering, &comm->history[j].call);
        }
    }
    if (snapshot->count.surveys) {
        renumber_survey(snapshot->surveys, numbering);
    }
}

void snapshot_adopt(snapshot_t *snapshot, const numbering_t *numbering)
{
    record_head_t *head = &snapshot->rank.head;

    renumber(snapshot, numbering);
    END_TEXT(head->host);
    END_TEXT(head->script);
    END_TEXT(head->script_line.path);
    END_TEXT(head->script_line.function);
    for (size_t i = 0; i < REMARK_COUNT; i++) {
        END_TEXT(head->remarks[i].call);
        END_TEXT(head->remarks[i].module);
        END_TEXT(head->remarks[i].text);
        END_TEXT(head->origins[i].script.path);
        END_TEXT(head->origins[i].script.function);
    }
    END_TEXT(head->ucx_version);
    END_TEXT(head->lost_write.path);
    END_TEXT(head->ending.message);
    if (head->ending.kind >= END_COUNT || head->ending.frame_count > MAX_FRAMES ||
        snapshot->rank.state >= STATE_COUNT) {
        snapshot->rank.is_damaged = true;
    }
    if (snapshot->rank.is_damaged) {
        memset(&head->ending, 0, sizeof(head->ending));
        snapshot->rank.state %= STATE_COUNT;
    }
    for (size_t i = 0; i < snapshot->count.ops; i++) {
        snapshot->ops[i].kind %= OP_KIND_COUNT;
        snapshot->ops[i].peer = checked_peer(snapshot->ops[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.events; i++) {
        snapshot->events[i].message %= MESSAGE_COUNT;
        snapshot->events[i].peer = checked_peer(snapshot->events[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.firings; i++) {
        snapshot->firings[i].peer = checked_peer(snapshot->firings[i].peer);
    }
    for (size_t i = 0; i < snapshot->count.links; i++) {
        snapshot->links[i].peer = checked_peer(snapshot->links[i].peer);
    }
}

static int compare_firings(const void *a, const void *b)
{
    return COMPARE(((const firing_entry_t *)a)->time, ((const firing_entry_t *)b)->time);
}

/* Copies the entries that pass `test`, which sees each one as `entry`. */
#define COPY(name, limit, test)                                                                    \
    for (size_t i = 0; i < MIN((size_t)(limit), G_N_ELEMENTS(record->name)); i++) {                \
        __typeof__(*snapshot->name) entry;                                                         \
        memcpy(&entry, &record->name[i], sizeof(entry));                                           \
        if (test) {                                                                                \
            memcpy(APPEND(snapshot->name, snapshot->count.name), &entry, sizeof(entry));           \
        }                                                                                          \
    }

static void capture_history(snapshot_t *snapshot, const record_t *record, int32_t world_size)
{
    const record_head_t *head = &snapshot->rank.head;
    size_t kept = head->event_count < MAX_EVENTS ? head->event_count : MAX_EVENTS;

    COPY(threads, head->thread_count, true)
    COPY(ops, SIZE_MAX, entry.request && !entry.completed && !op_outlived_call(record, i))
    COPY(awaited, record->awaited_count, true)
    COPY(locks, SIZE_MAX, entry.window)
    COPY(unexpected, record->unexpected_count, true)
    COPY(links, record->link_count, true)
    COPY(firings, head->firing_count, entry.time)
    sort(snapshot->firings, snapshot->count.firings, sizeof(firing_entry_t), compare_firings);
    snapshot->events = g_malloc0_n(kept, sizeof(event_t));
    snapshot->count.events = kept;
    for (size_t i = 0; i < kept; i++) {
        snapshot->events[i] = record->events[(head->event_count - kept + i) % MAX_EVENTS];
    }
    for (int32_t peer = 0; peer < world_size + MAX_JOINERS; peer++) {
        if (record->sent_to[peer]) {
            *APPEND(snapshot->sent, snapshot->count.sent) =
                (sent_entry_t){peer, record->sent_to[peer]};
        }
    }
}

void snapshots_capture(snapshots_t *list, const live_record_t *live, const pulse_t *pulse,
                       uint32_t spec_count, bool with_history)
{
    const record_t *record = live->record;
    numbering_t numbering = {0};
    snapshot_t *snapshot = APPEND(list->items, list->count);

    snapshot->rank.state = pulse->state;
    snapshot->rank.gone_at = pulse->gone_at;
    snapshot->rank.is_damaged = pulse->is_damaged;
    snapshot->rank.patience = pulse->patience;
    for (point_t point = 0; point < (point_t)POINT_MAX; point++) {
        bool is_named = point < POINT_FIRST_ADDED ||
                        (!pulse->is_damaged && point < POINT_FIRST_ADDED + MAX_ADDED_POINTS &&
                         *record->added_points[point - POINT_FIRST_ADDED]);

        numbering.points[point] = is_named ? point_import(point, record->added_points) : POINT_NONE;
    }
    if (!pulse->is_damaged) {
        memcpy(&snapshot->rank.head, &record->head, sizeof(record->head));
        COPY(counters, spec_count, true)
        static const char untouched[sizeof(survey_t)];
        if (memcmp((const char *)&record->survey, untouched, sizeof(untouched)) != 0) {
            *APPEND(snapshot->surveys, snapshot->count.surveys) = record->survey;
        }
        if (with_history) {
            capture_history(snapshot, record, pulse->world_size);
        }
        for (size_t i = 0; i < live->comm_count; i++) {
            if (live->comms[i].handle) {
                *APPEND(snapshot->comms, snapshot->count.comms) = live->comms[i];
            }
        }
    }
    snapshot->rank.head.rank = pulse->rank;
    snapshot->rank.head.pid = pulse->pid;
    snapshot->rank.head.world_size = pulse->world_size;
    snapshot_adopt(snapshot, &numbering);
}

void snapshots_clear(snapshots_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
#define X(name, type, most) free(list->items[i].name);
        FOREACH_SECTION(X)
#undef X
    }
    free(list->items);
    *list = (snapshots_t){0};
}
