/* Gathers the evidence once the watching has stopped, and saves the result. */
#include "runner/audit/audit.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/diagnose/assumption.h"
#include "runner/diagnose/diagnose.h"
#include "runner/diagnose/history.h"
#include "runner/diagnose/known.h"
#include "runner/diagnose/numbering.h"
#include "runner/diagnose/recovery.h"
#include "runner/diagnose/site.h"
#include "runner/launch/environment.h"
#include "runner/launch/launcher.h"
#include "runner/places/call_site.h"
#include "runner/places/find.h"
#include "runner/run/oracle.h"
#include "runner/run/residue.h"
#include "runner/run/site_notes.h"
#include "runner/run/state.h"
#include "runner/watch/gdb.h"
#include "runner/watch/records.h"
#include "runner/watch/stacks.h"

#include <stdlib.h>
#include <string.h>

#define MEASURE_TIME  (400 * MILLISECOND)
#define SIGNAL_LAG    SECOND
#define PARK_PATIENCE (500 * MILLISECOND)
/* A rank that sleeps between its polls parks only when it wakes. */
#define NAPPER_PATIENCE (2 * SECOND)

/* A trial of more ranks leaves the stacks of a hang to the run that confirms it. */
enum { MOST_RANKS_WITH_STACKS = 32 };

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
    g_autofree pulse_t *before = g_memdup2(pulses, np * sizeof(*pulses));
    size_t known = np;
    uint64_t patience = PARK_PATIENCE;

    for (size_t i = 0; i < np; i++) {
        patience = pulses[i].naps ? NAPPER_PATIENCE : patience;
    }

    uint64_t deadline = clock_after(patience + 4 * np * MILLISECOND);

    cluster_board(session->cluster)->attention = ATTENTION_PARK;
    while (waiting > 0 && clock_now() < deadline) {
        clock_sleep(5 * MILLISECOND);
        pulses = cluster_sample(session->cluster, &np);
        waiting = 0;
        for (size_t i = 0; i < known; i++) {
            waiting += pulses[i].refreshes == before[i].refreshes &&
                       (pulses[i].state == STATE_WAITING || pulses[i].state == STATE_UNPROVEN ||
                        (pulses[i].state == STATE_IN_FENCE &&
                         model_of(pulses[i].flags)->polls_while_ending));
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

static bool is_chosen(const examination_t *examination, const ranks_t *ranks)
{
    EACH (rank, *ranks) {
        for (uint32_t i = 0; i < examination->gdb_count; i++) {
            if (examination->gdb_ranks[i] == *rank) {
                return true;
            }
        }
    }
    return false;
}

static void add_if_written(strings_t *list, const char *directory, const char *name, int32_t rank,
                           const char *suffix)
{
    g_autofree char *file = g_strdup_printf(GDB_DIR "/%s%d%s", name, rank, suffix);
    g_autofree char *path = g_strdup_printf("%s/%s", directory, file);
    if (file_exists(directory, file)) {
        strings_add(list, path);
    }
}

/* The culprits come first, then one rank of each other group of stacks. */
static void attach_gdb(session_t *session, const char *directory, result_t *result)
{
    size_t most = session->options->wants_core ? MAX_GDB_RANKS : MAX_GDB_RANKS / 2;
    examination_t examination = {0};
    evidence_t evidence = {0};

    for (size_t i = 0; i < result->culprits.count && i < most; i++) {
        choose_for_gdb(&examination, result->culprits.items[i]);
    }
    examination.core_count = session->options->wants_core ? examination.gdb_count : 0;
    EACH (group, result->stacks) {
        if (!is_chosen(&examination, &group->ranks)) {
            choose_for_gdb(&examination, group->ranks.items[0]);
        }
    }
    if (examination.gdb_count == 0) {
        return;
    }
    cluster_examine(session->cluster, &examination, directory, &evidence);
    strings_add_all(&result->notes, &evidence.notes);
    schema_clear(&evidence_schema, &evidence);
    for (uint32_t i = 0; i < examination.gdb_count; i++) {
        add_if_written(&result->gdb, directory, "rank-", examination.gdb_ranks[i], ".txt");
        add_if_written(&result->cores, directory, "core.", examination.gdb_ranks[i], "");
    }
}

static void add_processes(const scene_t *scene, result_t *result)
{
    EACH (culprit, result->culprits) {
        const record_head_t *head = &scene->ranks[*culprit]->rank.head;

        if (!state_is_gone(scene_state(scene, *culprit)) && head->pid > 0) {
            *PUSH(result->processes) =
                (process_report_t){*culprit, head->pid, g_strdup(head->host)};
        }
    }
}

static bool save_stacks(const char *directory, const result_t *result, problem_t *problem)
{
    g_autofree char *path = g_strdup_printf("%s/stacks.txt", directory);
    g_autofree char *text = NULL;

    EACH (group, result->stacks) {
        g_autofree char *ranks = ranks_text(&group->ranks);

        text_append(&text, "ranks %s\n", ranks);
        for (size_t i = 0; i < group->frames.count; i++) {
            text_append(&text, "  #%-2zu %s  %s\n", i, group->frames.items[i],
                        group->locations.items[i]);
        }
    }
    return !text || file_write(path, text, strlen(text), problem);
}

static void save(const session_t *session, const char *directory, const snapshots_t *snapshots,
                 result_t *result)
{
    g_autofree char *records = g_build_filename(directory, RECORDS_FILE, NULL);
    g_autofree char *schedule = g_build_filename(session->directory, SCHEDULE_FILE, NULL);
    problem_t problem;

    text_replace(&result->schedule, schedule);
    text_replace(&result->dir, directory);
    if (!g_utf8_validate(directory, -1, NULL)) {
        strings_add(&result->notes,
                    "the path of the results is not UTF-8, which JSON cannot spell: "
                    "to use the paths in it, choose another --out");
    }
    if (!snapshots_save(records, snapshots, &problem) ||
        !save_stacks(directory, result, &problem)) {
        strings_add(&result->notes, problem.text);
    }
    if (!schema_save(directory, RESULT_FILE, &result_schema, result, &problem)) {
        strings_add(&result->notes, problem.text);
        result->unsaved = true;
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

/* A place in a library that a failed job had yet to load is not missing. */
static void check_places(const scene_t *scene, result_t *result)
{
    uint64_t placed = 0;
    point_set_t used = {{0}};

    for (int32_t rank = 0; rank < scene->np; rank++) {
        placed |= scene->ranks[rank]->rank.head.placed;
    }
    for (const spec_t *spec = scene->plan->specs;
         spec < scene->plan->specs + scene->plan->spec_count; spec++) {
        for (size_t i = 0; i < G_N_ELEMENTS(used.words); i++) {
            used.words[i] |=
                spec->points.words[i] | spec->until_points.words[i] | spec->since_points.words[i];
        }
    }
    for (point_t point = POINT_FIRST_ADDED;
         point < point_count() && result->verdict != VERDICT_UNTESTED &&
         !verdict_is_bad(result->verdict);
         point++) {
        if (point_place(point) && point_set_has(&used, point) &&
            !(placed >> (point - POINT_FIRST_ADDED) & 1)) {
            g_autofree char *path = g_build_filename(scene->run_dir, MODULES_FILE, NULL);
            g_autofree char *list = file_read(path, SIZE_MAX / 8, NULL);
            g_auto(GStrv) lines = g_strsplit(or_empty(list), "\n", -1);
            OWNED_STRINGS strings_t modules = {0};

            for (char **line = lines; *line; line++) {
                strings_add_once(&modules, *line);
            }

            g_autofree char *why =
                place_explain(point_place(point), modules.count ? modules.items : lines);
            result->verdict = VERDICT_UNTESTED;
            result->lacks_place = true;
            text_replace(&result->explanation, "untested: ");
            text_append(&result->explanation, "%s", why);
        }
    }
}

static void note_undecoded(const scene_t *scene, result_t *result)
{
    g_autofree char *path = g_build_filename(scene->run_dir, UNDECODED_FILE, NULL);
    g_autofree char *last = file_tail(path, 1);

    if (*last) {
        strings_add_format(&result->notes,
                           "functions with bytes that are no x86-64 instruction got no trap past "
                           "their entry, such as %s",
                           last);
    }
}

static void name_inner_job(const schedule_t *schedule, result_t *result)
{
    text_append(&result->failure, "%s in %s", result->signature,
                text_base_name(schedule->argv.items[launcher_program(schedule)]));

    text_append(&result->explanation, "\nthe job: %s\nin %s, started by %s", result->job,
                schedule->directory, schedule->started_by);
}

static bool lacks_freedoms(const scene_t *scene)
{
    bool lacks = false;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        uint32_t flags = scene->ranks[rank]->rank.head.flags;

        lacks =
            lacks || (flags & RANK_USES_MPI && flags & RANK_FINALIZED && !(flags & RANK_HAS_SHIM));
    }
    return lacks;
}

static result_t *conclude(const session_t *session, const scene_t *scene)
{
    result_t *result = result_diagnose(scene);

    if (scene->stop != STOP_INSPECTED) {
        check_places(scene, result);
        audit_judge(scene, session->options->is_trial, result);
        note_undecoded(scene, result);
    }
    oracles_judge(&(remains_t){session->schedule, session->directory, session->options->workspace,
                               session->options->baseline, session->stamp, scene},
                  result);
    result->stamp = (int64_t)session->stamp;
    explain_recovery(scene, result);
    if (schedule_expects_outage(session->schedule)) {
        strings_add(&result->notes, "so that a failure is noticed in seconds, the job got these "
                                    "settings unless it had its own: " SHORT_TIMEOUTS);
    }
    if (verdict_is_bad(result->verdict)) {
        text_replace(&result->known, or_empty(known_bug(scene, result)));
        explain_sites(scene, result);
        explain_assumption(scene, result);
        explain_numbering(scene, result);
        if (session->schedule->started_by) {
            name_inner_job(session->schedule, result);
        }
        g_autofree char *job =
            session->schedule->started_by ? schedule_title(session->schedule) : NULL;

        result_sign(result, job);
    }
    if (session->options->survey) {
        result_add_coverage(scene, result);
        if (session->round == 0) {
            site_notes_read(scene, &result->coverage);
        }
        result->residue = residue_find(scene);
        result->coverage.lacks_freedoms = lacks_freedoms(scene);
        result->residue.start_seconds = (double)session->start_time / SECOND;
    }
    return result;
}

/* The other ranks' calls may then be what it disagrees with. */
static bool has_mpi_error(const snapshots_t *snapshots)
{
    bool has = false;

    EACH (snapshot, *snapshots) {
        has = has || ending_is_mpi_error(snapshot);
    }
    return has;
}

result_t *collect_result(session_t *session, stop_t stop, const char *directory)
{
    const session_options_t *options = session->options;
    uint64_t now = clock_now();
    bool is_waiting = stop == STOP_HANG || stop == STOP_TIMEOUT || stop == STOP_INSPECTED ||
                      (stop == STOP_INTERRUPTED && !options->is_trial);
    scene_t scene = {.schedule = session->schedule,
                     .plan = session->plan,
                     .run_dir = session->directory,
                     .earlier = options->earlier,
                     .stop = stop,
                     .seconds = (double)(now - session->launched) / SECOND,
                     .quiet_seconds = (double)(now - session->detector.last_progress) / SECOND,
                     .launcher_status = session->guard.launcher_status,
                     .has_spin = session->detector.last_arrival >
                                 (now + session->detector.last_progress) / 2,
                     .has_launcher = !launcher_of(session->schedule)->is_none,
                     .guard_was_lost = session->guard.was_lost,
                     .name_site = file_name_site,
                     .describe_site = call_site_describe,
                     .describe_script = call_site_describe_script,
                     .rank_phrase = launcher_of(session->schedule)->rank_phrase};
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
        cluster_snapshots(session->cluster, session->plan->spec_count, stop != STOP_ROUND_ENDED);
    if (is_being_ended(session, &snapshots)) {
        scene.stop = stop = STOP_INTERRUPTED;
    }
    if (stop == STOP_BAD_ENDING || (is_waiting && stop != STOP_INTERRUPTED)) {
        bool wants_threads = is_waiting && (!options->is_trial || session->plan->must_recover ||
                                            cluster_board(session->cluster)->outages ||
                                            (np <= MOST_RANKS_WITH_STACKS && !options->is_hasty));
        depth_t depth = wants_threads                             ? DEPTH_OF_THREADS
                        : is_waiting || has_mpi_error(&snapshots) ? DEPTH_OF_SITES
                                                                  : DEPTH_OF_ENDINGS;

        cluster_examine(session->cluster, &(examination_t){.depth = depth}, directory,
                        &scene.evidence);
    }
    scene_index(&scene, &snapshots, (int32_t)np);

    result_t *result = conclude(session, &scene);
    result->seconds = (double)(now - session->started) / SECOND;
    if (!options->is_trial) {
        if (verdict_is_bad(result->verdict) || stop == STOP_INSPECTED) {
            add_processes(&scene, result);
            result_add_timeline(&scene, result);
            if (!options->skips_gdb && stop != STOP_INSPECTED && !must_stop()) {
                attach_gdb(session, directory, result);
            }
            result->report_seconds =
                (double)(clock_now() - session->detector.last_progress) / SECOND;
        }
        save(session, directory, &snapshots, result);
    }
    scene_clear(&scene);
    snapshots_clear(&snapshots);
    return result;
}
