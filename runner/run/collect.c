/* Gathers the evidence once the watching has stopped, and saves the result. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/launch/launcher.h"
#include "runner/run/state.h"
#include "runner/watch/gdb.h"

#include <stdlib.h>
#include <string.h>

#define MEASURE_TIME  (400 * MILLISECOND)
#define SIGNAL_LAG    SECOND
#define PARK_PATIENCE (500 * MILLISECOND)

/* Sorts the ranks into waiting and working, where the detector has not. */
static void measure(session_t *session)
{
    uint64_t deadline = clock_after(MEASURE_TIME);
    size_t np;

    cluster_board(session->cluster)->attention = ATTENTION_MEASURE;
    cluster_sample(session->cluster, &np);
    for (deadline += 2 * np * MILLISECOND; clock_now() < deadline;) {
        clock_sleep(20 * MILLISECOND);
        cluster_sample(session->cluster, &np);
    }
}

/* Parked ranks have a fresh record, equal stacks, and leave the cores to us. */
static void park(session_t *session)
{
    size_t np, waiting = 1;
    const pulse_t *pulses = cluster_sample(session->cluster, &np);
    OWNED pulse_t *before = cloned(pulses, np * sizeof(*pulses));
    size_t known = np;
    uint64_t deadline = clock_after(PARK_PATIENCE + 4 * np * MILLISECOND);

    cluster_board(session->cluster)->attention = ATTENTION_PARK;
    while (waiting > 0 && clock_now() < deadline) {
        clock_sleep(5 * MILLISECOND);
        pulses = cluster_sample(session->cluster, &np);
        waiting = 0;
        for (size_t i = 0; i < known; i++) {
            waiting += pulses[i].refreshes == before[i].refreshes &&
                       (pulses[i].state == STATE_WAITING || pulses[i].state == STATE_UNPROVEN ||
                        (pulses[i].state == STATE_IN_FENCE && (pulses[i].flags & RANK_HAS_SHIM)));
        }
    }
}

static void choose_for_gdb(examination_t *examination, int32_t rank)
{
    for (uint32_t i = 0; i < examination->gdb_count; i++) {
        if (examination->gdb_ranks[i] == rank) {
            return;
        }
    }
    if (examination->gdb_count < MAX_GDB_RANKS) {
        examination->gdb_ranks[examination->gdb_count++] = rank;
    }
}

static bool is_chosen(const examination_t *examination, const json_t *ranks)
{
    EACH (rank, ranks) {
        for (uint32_t i = 0; i < examination->gdb_count; i++) {
            if (examination->gdb_ranks[i] == json_integer_value(rank)) {
                return true;
            }
        }
    }
    return false;
}

static void add_if_written(json_t *list, const char *directory, const char *name, int32_t rank,
                           const char *suffix)
{
    OWNED char *file = text_format(GDB_DIR "/%s%d%s", name, rank, suffix);
    OWNED char *path = text_format("%s/%s", directory, file);
    if (file_exists(directory, file)) {
        add_text(list, path);
    }
}

/* The culprits come first, then one rank of each other group of stacks. */
static void attach_gdb(session_t *session, const char *directory, json_t *result)
{
    examination_t examination = {0};
    OWNED_JSON *findings = json_object();

    EACH (culprit, get(result, "culprits")) {
        if (culprit_index < (session->options->wants_core ? MAX_GDB_RANKS : MAX_GDB_RANKS / 2)) {
            choose_for_gdb(&examination, (int32_t)json_integer_value(culprit));
        }
    }
    examination.core_count = session->options->wants_core ? examination.gdb_count : 0;
    EACH (group, get(result, "stacks")) {
        if (!is_chosen(&examination, get(group, "ranks"))) {
            choose_for_gdb(&examination,
                           (int32_t)json_integer_value(json_array_get(get(group, "ranks"), 0)));
        }
    }
    if (examination.gdb_count == 0) {
        return;
    }
    cluster_examine(session->cluster, &examination, directory, findings);
    json_array_extend(get(result, "notes"), get(findings, "notes"));
    for (uint32_t i = 0; i < examination.gdb_count; i++) {
        add_if_written(get(result, "gdb"), directory, "rank-", examination.gdb_ranks[i], ".txt");
        add_if_written(put_array(result, "cores"), directory, "core.", examination.gdb_ranks[i],
                       "");
    }
}

static void add_processes(const scene_t *scene, json_t *result)
{
    EACH (culprit, get(result, "culprits")) {
        const snapshot_t *snapshot = scene->ranks[json_integer_value(culprit)];
        if (!state_is_gone(snapshot->rank.state) && snapshot->rank.head.pid > 0) {
            json_t *process = add_object(put_array(result, "processes"));
            json_object_set(process, "rank", culprit);
            put_text(process, "host", snapshot->rank.head.host);
            put_int(process, "pid", snapshot->rank.head.pid);
        }
    }
}

static bool save_stacks(const char *directory, const json_t *result, problem_t *problem)
{
    OWNED char *path = text_format("%s/stacks.txt", directory);
    OWNED char *text = NULL;

    EACH (group, get(result, "stacks")) {
        OWNED char *ranks = json_rank_list(get(group, "ranks"));
        text_append(&text, "ranks %s\n", ranks);
        for (size_t i = 0; i < json_array_size(get(group, "frames")); i++) {
            text_append(&text, "  #%-2zu %s  %s\n", i, text_at(get(group, "frames"), i),
                        text_at(get(group, "locations"), i));
        }
    }
    return !text || file_write(path, text, strlen(text), problem);
}

static void save(const session_t *session, const char *directory, const snapshots_t *snapshots,
                 json_t *result)
{
    OWNED char *records = text_format("%s/" RECORDS_FILE, directory);
    OWNED char *schedule = text_format("%s/" SCHEDULE_FILE, session->directory);
    OWNED char *path = text_format("%s/" RESULT_FILE, directory);
    problem_t problem;

    put_text(result, "schedule", schedule);
    put_text(result, "dir", directory);
    if (!snapshots_save(records, snapshots, &problem) ||
        !save_stacks(directory, result, &problem)) {
        add_text(get(result, "notes"), problem.text);
    }
    if (!json_save(path, result, &problem)) {
        add_text(get(result, "notes"), problem.text);
        put_bool(result, "unsaved", true);
    }
}

/* A batch system that ends the job kills its ranks one by one, and the rest then
 * fail for lack of their peers. Our own signal may come a moment later. */
static bool is_being_ended(const session_t *session, const snapshots_t *snapshots)
{
    uint64_t deadline = clock_after(schedule_leaves_host(session->schedule) ? SIGNAL_LAG : 0);
    bool has_vanished_rank = false;

    for (size_t i = 0; i < snapshots->count; i++) {
        has_vanished_rank = has_vanished_rank || (state_is_gone(snapshots->items[i].rank.state) &&
                                                  !snapshots->items[i].rank.head.ending.kind);
    }
    while (has_vanished_rank && !interrupted_by() && clock_now() < deadline) {
        clock_sleep(10 * MILLISECOND);
    }
    return has_vanished_rank && interrupted_by();
}

json_t *collect_result(session_t *session, stop_t stop, const char *directory)
{
    const session_options_t *options = session->options;
    uint64_t now = clock_now();
    bool is_waiting = stop == STOP_HANG || stop == STOP_TIMEOUT || stop == STOP_INSPECTED ||
                      (stop == STOP_INTERRUPTED && !options->is_trial);
    scene_t scene = {.schedule = session->schedule,
                     .plan = session->plan,
                     .run_dir = session->directory,
                     .stop = stop,
                     .seconds = (double)(now - session->launched) / SECOND,
                     .quiet_seconds = (double)(now - session->detector.last_progress) / SECOND,
                     .launcher_status = session->guard.launcher_status,
                     .has_spin = session->detector.last_arrival >
                                 (now + session->detector.last_progress) / 2,
                     .guard_was_lost = session->guard.was_lost,
                     .examined = json_object()};
    size_t np;

    if (is_waiting && stop != STOP_HANG) {
        measure(session);
    }
    if (is_waiting) {
        park(session);
    } else if (stop == STOP_BAD_ENDING) {
        cluster_board(session->cluster)->attention = ATTENTION_PARK;
    }
    cluster_sample(session->cluster, &np);
    snapshots_t snapshots =
        cluster_snapshots(session->cluster, session->plan->spec_count, stop != STOP_TURN_ENDED);
    if (is_being_ended(session, &snapshots)) {
        scene.stop = stop = STOP_INTERRUPTED;
    }
    /* A trial needs only a signature, which for a hang takes no stacks. */
    if (stop == STOP_BAD_ENDING || (is_waiting && !options->is_trial && stop != STOP_INTERRUPTED)) {
        cluster_examine(session->cluster, &(examination_t){.all_stacks = is_waiting}, directory,
                        scene.examined);
    }
    scene_index(&scene, &snapshots, (int32_t)np);
    json_t *result = result_diagnose(&scene);
    put_real(result, "seconds", (double)(now - session->started) / SECOND);
    if (options->survey) {
        result_add_coverage(&scene, result);
    }
    if (!options->is_trial) {
        if (verdict_is_bad(verdict_of(result)) || stop == STOP_INSPECTED) {
            add_processes(&scene, result);
            result_add_timeline(&scene, result);
            if (!options->skips_gdb && stop != STOP_INSPECTED && !interrupted_by()) {
                attach_gdb(session, directory, result);
            }
            put_real(result, "report_seconds",
                     (double)(clock_now() - session->detector.last_progress) / SECOND);
        }
        save(session, directory, &snapshots, result);
    }
    scene_clear(&scene);
    snapshots_clear(&snapshots);
    return result;
}
