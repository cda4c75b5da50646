#include "runner/diagnose/history.h"
#include "runner/diagnose/recovery.h"

#include <stdlib.h>

enum {
    TIMELINE_RANKS = 8,
    EVENTS_PER_RANK = 24,
    FIRINGS_PER_RANK = 8,
    RANKS_WITH_OWN_COVERAGE = 64
};

static void add_moment(result_t *result, const snapshot_t *snapshot, uint64_t time,
                       moment_kind_t kind, const char *what, int32_t peer)
{
    *PUSH(result->timeline) = (timeline_entry_t){
        snapshot->rank.head.rank, peer, snapshot_seconds(snapshot, time), kind, g_strdup(what)};
}

static size_t first_of_last(size_t count, size_t kept)
{
    return count > kept ? count - kept : 0;
}

static void add_rank(const scene_t *scene, const snapshot_t *snapshot, result_t *result)
{
    const ending_t *ending = &snapshot->rank.head.ending;

    for (size_t i = first_of_last(snapshot->count.events, EVENTS_PER_RANK);
         i < snapshot->count.events; i++) {
        const event_t *event = &snapshot->events[i];
        add_moment(result, snapshot, event->time,
                   event->kind == EVENT_SENT ? MOMENT_SENT : MOMENT_RECEIVED,
                   message_title(event->message), event->peer);
    }
    for (size_t i = first_of_last(snapshot->count.firings, FIRINGS_PER_RANK);
         i < snapshot->count.firings; i++) {
        g_autofree char *title = scene_spec_title(scene, snapshot->firings[i].spec);
        add_moment(result, snapshot, snapshot->firings[i].time, MOMENT_FAULT, title,
                   snapshot->firings[i].peer);
    }
    if (ending_is_bad(ending->kind, ending->code)) {
        add_moment(result, snapshot, ending->time, MOMENT_FAILURE, "the rank failed", NO_PEER);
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

void result_add_timeline(const scene_t *scene, result_t *result)
{
    int32_t chosen[TIMELINE_RANKS];
    size_t count = 0;

    /* The culprits, then whoever last talked to the first, then the rest. */
    for (size_t i = 0; i < result->culprits.count && i < TIMELINE_RANKS / 2; i++) {
        choose(chosen, &count, scene, result->culprits.items[i]);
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
        add_rank(scene, scene->ranks[chosen[i]], result);
    }
    recovery_add_timeline(result);
}

typedef struct {
    int suspicion;
    uint64_t time;
    const char *place;
} pause_t;

static int compare_pauses(const void *first, const void *second)
{
    const pause_t *a = first, *b = second;

    return a->suspicion != b->suspicion ? COMPARE(b->suspicion, a->suspicion)
                                        : COMPARE(b->time, a->time);
}

/* A crash follows its cause at once. In a hang the other threads go on for a while, so the one that
 * is stuck says most. */
static int suspicion_of(const snapshot_t *snapshot, int32_t tid, const result_t *result)
{
    int suspicion = 0;

    EACH (culprit, result->culprits) {
        suspicion = *culprit == snapshot->rank.head.rank ? 2 : suspicion;
    }
    for (size_t i = 0; result->verdict == VERDICT_HANG && i < snapshot->count.threads; i++) {
        suspicion += snapshot->threads[i].tid == tid && snapshot->threads[i].call;
    }
    return suspicion;
}

static void add_preempted(const scene_t *scene, result_t *result)
{
    LIST_OF(pause_t) pauses = {0};

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const survey_t *survey = scene->ranks[rank]->surveys;

        for (size_t i = 0; survey && i < (size_t)MAX_PREEMPTED_THREADS * MAX_PREEMPTED; i++) {
            const preempted_t *thread = &survey->preempted[i / MAX_PREEMPTED];

            if (thread->times[i % MAX_PREEMPTED]) {
                *PUSH(pauses) =
                    (pause_t){suspicion_of(scene->ranks[rank], thread->tid, result),
                              thread->times[i % MAX_PREEMPTED], thread->places[i % MAX_PREEMPTED]};
            }
        }
        result->coverage.preempted_count =
            MAX(result->coverage.preempted_count,
                survey ? (int32_t)(survey->preempted_places & INT32_MAX) : 0);
    }
    sort(pauses.items, pauses.count, sizeof(pause_t), compare_pauses);
    EACH (pause, pauses) {
        strings_add_once(&result->coverage.preempted, pause->place);
    }
    g_free(pauses.items);
}

static void add_own_points(const survey_t *survey, rank_coverage_t *own)
{
    for (point_t point = 0; survey && point < point_count(); point++) {
        count_raise(&own->points, point_info(point)->name,
                    (int64_t)(survey->hits[point] & INT64_MAX));
    }
}

void result_add_coverage(const scene_t *scene, result_t *result)
{
    coverage_t *coverage = &result->coverage;

    add_preempted(scene, result);
    for (point_t point = 0; point < point_count(); point++) {
        uint64_t most = 0;
        bool has_fired = false;

        for (int32_t rank = 0; rank < scene->np; rank++) {
            const survey_t *survey = scene->ranks[rank]->surveys;

            most = survey ? MAX(most, survey->hits[point]) : most;
            has_fired = has_fired || (survey && point_set_has(&survey->fired, point));
        }
        count_raise(&coverage->points, point_info(point)->name, (int64_t)most);
        if (has_fired) {
            strings_add(&coverage->fired, point_info(point)->name);
        }
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];

        for (size_t i = 0; snapshot->surveys && i < MAX_POOLS; i++) {
            count_raise(&coverage->pools, snapshot->surveys->pools[i].name,
                        (int64_t)snapshot->surveys->pools[i].grown);
        }
        if (rank < RANKS_WITH_OWN_COVERAGE && scene->schedule->spec_count == 0) {
            add_own_points(snapshot->surveys, PUSH(coverage->ranks));
        }
        coverage->threads = MAX(coverage->threads, (int32_t)snapshot->rank.head.program_threads);
        for (size_t i = 0; i < snapshot->count.sent && scene->np <= 256; i++) {
            if (snapshot->sent[i].peer != rank) {
                *PUSH(coverage->links) = (rank_pair_t){rank, snapshot->sent[i].peer};
            }
        }
    }
}
