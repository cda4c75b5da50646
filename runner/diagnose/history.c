/* What happened before the end: the timeline, and a survey's coverage. */
#include "runner/diagnose/result.h"

#include <stdlib.h>

enum { TIMELINE_RANKS = 8, EVENTS_PER_RANK = 24, FIRINGS_PER_RANK = 8 };

static json_t *add_moment(json_t *timeline, const snapshot_t *snapshot, uint64_t time,
                          const char *kind, const char *what, int32_t peer)
{
    json_t *moment = add_object(timeline);
    put_int(moment, "rank", snapshot->rank.head.rank);
    put_real(moment, "seconds", snapshot_seconds(snapshot, time));
    put_text(moment, "kind", kind);
    put_text(moment, "what", what);
    json_object_set_new(moment, "peer", peer == NO_PEER ? json_null() : json_integer(peer));
    return moment;
}

static size_t first_of_last(size_t count, size_t kept)
{
    return count > kept ? count - kept : 0;
}

static void add_rank(const scene_t *scene, const snapshot_t *snapshot, json_t *timeline)
{
    const ending_t *ending = &snapshot->rank.head.ending;

    for (size_t i = first_of_last(snapshot->count.events, EVENTS_PER_RANK);
         i < snapshot->count.events; i++) {
        const event_t *event = &snapshot->events[i];
        add_moment(timeline, snapshot, event->time, event->kind == EVENT_SENT ? "sent" : "received",
                   message_title(event->message), event->peer);
    }
    for (size_t i = first_of_last(snapshot->count.firings, FIRINGS_PER_RANK);
         i < snapshot->count.firings; i++) {
        OWNED char *title = scene_spec_title(scene, snapshot->firings[i].spec);
        add_moment(timeline, snapshot, snapshot->firings[i].time, "fault", title,
                   snapshot->firings[i].peer);
    }
    if (ending_is_bad(ending->kind, ending->code)) {
        add_moment(timeline, snapshot, ending->time, "failure", "the rank failed", NO_PEER);
    }
}

static void choose(int32_t *chosen, size_t *count, const scene_t *scene, int32_t rank)
{
    for (size_t i = 0; i < *count; i++) {
        if (chosen[i] == rank) {
            return;
        }
    }
    if (*count < TIMELINE_RANKS && scene_has_rank(scene, rank)) {
        chosen[(*count)++] = rank;
    }
}

void result_add_timeline(const scene_t *scene, json_t *result)
{
    int32_t chosen[TIMELINE_RANKS];
    size_t count = 0;

    /* The culprits, then whoever last talked to the first, then the rest. */
    EACH (culprit, get(result, "culprits")) {
        if (culprit_index < TIMELINE_RANKS / 2) {
            choose(chosen, &count, scene, (int32_t)json_integer_value(culprit));
        }
    }
    for (int32_t rank = 0; count > 0 && rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        for (size_t i = 0; i < snapshot->count.firings; i++) {
            if (snapshot->firings[i].peer == chosen[0]) {
                choose(chosen, &count, scene, rank);
            }
        }
    }
    for (int32_t rank = 0; rank < scene->np && count < TIMELINE_RANKS / 2; rank++) {
        choose(chosen, &count, scene, rank);
    }
    for (size_t i = 0; i < count; i++) {
        add_rank(scene, scene->ranks[chosen[i]], put_array(result, "timeline"));
    }
}

static void keep_largest(json_t *object, const char *key, uint64_t value)
{
    if ((int64_t)value > get_int(object, key)) {
        put_int(object, key, (int64_t)value);
    }
}

void result_add_coverage(const scene_t *scene, json_t *result)
{
    json_t *coverage = put_object(result, "coverage");
    uint64_t orders[ORDER_BITS / 64] = {0};

    /* For each point and pool, the most that any one rank had. */
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        const survey_t *survey = snapshot->surveys;
        for (point_t point = 0; survey && point < POINT_COUNT; point++) {
            keep_largest(put_object(coverage, "points"), point_table[point].name,
                         survey->hits[point]);
            if (point_set_has(&survey->fired, point)) {
                put_bool(put_object(coverage, "fired"), point_table[point].name, true);
            }
        }
        for (size_t i = 0; survey && i < MAX_POOLS; i++) {
            keep_largest(put_object(coverage, "pools"), survey->pools[i].name,
                         survey->pools[i].grown);
        }
        for (size_t i = 0; survey && i < COUNT_OF(orders); i++) {
            orders[i] |= survey->orders[i];
        }
        keep_largest(coverage, "threads", snapshot->rank.head.thread_count);
        for (size_t i = 0; i < snapshot->count.sent && scene->np <= 256; i++) {
            if (snapshot->sent[i].peer != rank) {
                json_array_append_new(put_array(coverage, "links"),
                                      json_pack("[ii]", rank, snapshot->sent[i].peer));
            }
        }
    }
    for (size_t bit = 0; bit < ORDER_BITS; bit++) {
        if (orders[bit / 64] >> bit % 64 & 1) {
            add_int(put_array(coverage, "orders"), (int64_t)bit);
        }
    }
}
