/* The verdict on a scene: which bad event came first, if any. */
#include "runner/diagnose/judge.h"
#include "runner/base/files.h"
#include "runner/diagnose/explain.h"
#include "runner/layout/run_dir.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Seconds by which the times of two hosts may disagree, after their clocks are matched. */
#define CLOCK_DOUBT 0.1

static verdict_t conclude(json_t *result, verdict_t verdict, const char *why)
{
    OWNED char *text = text_format("%s: %s", verdict_names[verdict], why);
    put_text(result, "explanation", text);
    return verdict;
}

static char *launcher_output(const scene_t *scene, unsigned lines)
{
    OWNED char *path = text_format("%s/" LAUNCHER_OUTPUT, scene->run_dir);
    return file_tail(path, lines);
}

static bool launcher_failed(const scene_t *scene)
{
    return scene->stop == STOP_LAUNCHER_ENDED &&
           (scene->launcher_status != 0 || scene->guard_was_lost);
}

static int32_t named_by_launcher(const scene_t *scene)
{
    static const char *const phrases[] = {"process rank " /* mpirun */, ": task " /* srun */};
    OWNED char *output = launcher_output(scene, 400);

    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        const char *mention = strstr(output, phrases[i]);
        if (mention) {
            return (int32_t)strtol(mention + strlen(phrases[i]), NULL, 10);
        }
    }
    return NO_PEER;
}

/* A rank that a signal killed with no trace in its record. Those that the
 * launcher killed afterwards look the same, so the launcher's word decides. */
static int32_t silently_killed(const scene_t *scene)
{
    int32_t named = named_by_launcher(scene), earliest = NO_PEER;

    if (!WIFEXITED(scene->launcher_status) || WEXITSTATUS(scene->launcher_status) <= 128) {
        return NO_PEER;
    }
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        if (snapshot->rank.head.ending.kind == END_INJECTED) {
            return NO_PEER;
        }
        if (scene_state(scene, rank) == STATE_DEAD && !snapshot->rank.head.ending.kind &&
            (earliest == NO_PEER || rank == named ||
             (earliest != named &&
              snapshot->rank.gone_at < scene->ranks[earliest]->rank.gone_at))) {
            earliest = rank;
        }
    }
    return earliest;
}

static int32_t first_to_fail(const scene_t *scene)
{
    bool needs_finalize =
        scene->stop == STOP_LAUNCHER_ENDED &&
        !settings_get(&scene->schedule->environment, "OMPI_MCA_orte_allowed_exit_without_sync");
    int32_t first = NO_PEER;
    double earliest = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;
        bool left_early = head->ending.kind == END_EXIT && needs_finalize &&
                          (head->flags & (RANK_HAS_SHIM | RANK_FINALIZED)) == RANK_HAS_SHIM;
        double seconds = snapshot_seconds(scene->ranks[rank], head->ending.time);
        if ((ending_is_bad(head->ending.kind, head->ending.code) || left_early) &&
            (first == NO_PEER || seconds < earliest)) {
            first = rank;
            earliest = seconds;
        }
    }
    return first != NO_PEER || !launcher_failed(scene) ? first : silently_killed(scene);
}

static verdict_t verdict_of_ending(const scene_t *scene, const ending_t *ending)
{
    if (ending->kind == END_EXIT || ending->kind == END_ABORT) {
        return ending->code == scene->schedule->corrupt_exit ? VERDICT_CORRUPT : VERDICT_ERROR;
    }
    return ending->kind == END_CORRUPT ? VERDICT_CORRUPT : VERDICT_CRASH;
}

/* Why this rank does not count as having run over the injected UCX, or NULL. */
static const char *why_untested(const scene_t *scene, int32_t rank)
{
    const snapshot_t *snapshot = scene->ranks[rank];
    uint32_t flags = snapshot->rank.head.flags;

    if (snapshot->rank.is_damaged) {
        return "overwrote its record, so nothing is known of it";
    }
    if (snapshot->rank.state == STATE_ABSENT) {
        return "never used MPI or UCX with the injector loaded";
    }
    if (flags & RANK_UCX_REFUSED) {
        return "loaded a UCX whose layout the injector does not know (it knows 1.13 to 1.22)";
    }
    if (!(flags & RANK_HAS_WORKER)) {
        return "never used UCX: is another pml selected, or was MPI built without UCX?";
    }
    return scene->schedule->ucx == UCX_INSTRUMENTED && !(flags & RANK_INSTRUMENTED)
               ? "loaded another UCX than the instrumented one: use --ucx system"
               : NULL;
}

/* A bad end counts once any rank is under test; a good one only if all are. */
static bool is_untested(const scene_t *scene, bool ended_well, json_t *result)
{
    int32_t first = NO_PEER, count = 0;

    for (int32_t rank = scene->np - 1; rank >= 0; rank--) {
        if (why_untested(scene, rank)) {
            first = rank;
            count++;
        }
    }
    if (scene->np > 0 &&
        (ended_well ? count == 0 : count < scene->np || get_int(result, "fired"))) {
        return false;
    }
    OWNED char *output = launcher_output(scene, 16);
    OWNED char *path =
        text_format(OUTPUT_FILE_FORMAT, scene->run_dir, first == NO_PEER ? 0 : first);
    OWNED char *why =
        launcher_failed(scene) && (first == NO_PEER || scene_state(scene, first) == STATE_ABSENT)
            ? text_copy("the job did not start, or ended before it used MPI or UCX")
            : text_format("rank %d %s", first == NO_PEER ? 0 : first,
                          first == NO_PEER ? "never used MPI or UCX" : why_untested(scene, first));
    OWNED char *own = file_tail(path, 8);
    put_text(result, "output", *own ? own : output);
    conclude(result, VERDICT_UNTESTED, why);
    return true;
}

/* Did this rank end on its own, before the host of `lost` went? */
static bool ended_before(const scene_t *scene, int32_t rank, int32_t lost)
{
    const snapshot_t *snapshot = scene->ranks[rank], *gone = scene->ranks[lost];
    const ending_t *ending = &snapshot->rank.head.ending;

    if (!ending->kind) {
        return rank == named_by_launcher(scene);
    }
    return snapshot_seconds(snapshot, ending->time) + CLOCK_DOUBT <=
           snapshot_seconds(gone, gone->rank.gone_at);
}

/* A rank of a host whose loss was the first bad event. Such a loss makes ranks
 * elsewhere fail; but a batch system also ends the watchers after a rank fails. */
static int32_t lost_first(const scene_t *scene, int32_t failed)
{
    int32_t lost = NO_PEER;

    for (int32_t rank = scene->np - 1; rank >= 0 && scene->stop != STOP_INTERRUPTED; rank--) {
        if (scene->ranks[rank]->rank.head.ending.kind == END_INJECTED && launcher_failed(scene)) {
            return NO_PEER;
        }
        lost = scene_state(scene, rank) == STATE_HOST_LOST ? rank : lost;
    }
    return lost != NO_PEER && failed != NO_PEER && ended_before(scene, failed, lost) ? NO_PEER
                                                                                     : lost;
}

static verdict_t judge_lost_host(const scene_t *scene, int32_t lost, json_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (scene_state(scene, rank) == STATE_HOST_LOST) {
            add_int(get(result, "culprits"), rank);
        }
    }
    OWNED char *ranks = json_rank_list(get(result, "culprits"));
    OWNED char *why =
        text_format("host %s has vanished, or its watcher was ended; ranks %s are lost",
                    scene->ranks[lost]->rank.head.host, ranks);
    put_text(result, "signature", "error: a host vanished");
    put_text(result, "lost_host", scene->ranks[lost]->rank.head.host);
    return conclude(result, VERDICT_ERROR, why);
}

static verdict_t judge_launcher(const scene_t *scene, json_t *result)
{
    OWNED char *output = launcher_output(scene, 8);
    size_t finished = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        finished += scene->ranks[rank]->rank.head.ending.kind == END_EXIT;
        if (scene->ranks[rank]->rank.head.ending.kind == END_INJECTED) {
            add_int(get(result, "culprits"), rank);
        }
    }
    size_t killed = json_array_size(get(result, "culprits"));
    if (!launcher_failed(scene) || (killed && finished + killed == (size_t)scene->np)) {
        json_array_clear(get(result, "culprits"));
        return VERDICT_PASS;
    }
    OWNED char *why =
        scene->guard_was_lost ? text_copy("the process that guards the job was killed")
        : killed              ? text_copy("the launcher ended the job after a fault killed a rank")
        : WIFSIGNALED(scene->launcher_status)
            ? text_format("the launcher was killed by signal %d", WTERMSIG(scene->launcher_status))
            : text_format("the launcher exited with status %d",
                          WEXITSTATUS(scene->launcher_status));
    verdict_t verdict = WIFEXITED(scene->launcher_status) &&
                                WEXITSTATUS(scene->launcher_status) == scene->schedule->corrupt_exit
                            ? VERDICT_CORRUPT
                            : VERDICT_ERROR;
    conclude(result, verdict, why);
    put_text(result, "signature", get_text(result, "explanation"));
    put_text(result, "output", output);
    return verdict;
}

static verdict_t judge_firings(const scene_t *scene, json_t *result)
{
    for (size_t i = 0; i < scene->schedule->spec_count; i++) {
        const json_t *entry = json_array_get(get(result, "faults"), i);
        const char *advice = fault_at(scene->schedule->specs[i].fault)->if_unreached;
        if (get_int(entry, "fired") > 0) {
            continue;
        }
        OWNED char *why = text_format("%s never fired: ", get_text(entry, "spec"));
        if (get_int(entry, "reached") > 0) {
            text_append(&why, "its triggers chose none of the %lld hits that passed its filters",
                        (long long)get_int(entry, "reached"));
        } else {
            text_append(&why,
                        "the job never reached its point with a hit that passed its filters%s%s",
                        advice ? "\n" : "", advice ? advice : "");
        }
        return conclude(result, VERDICT_NOT_FIRED, why);
    }
    OWNED char *summary = text_format("%d ranks finished in %.2f s", scene->np, scene->seconds);
    return conclude(result, VERDICT_PASS, summary);
}

verdict_t judge(const scene_t *scene, json_t *result)
{
    int32_t failed = scene->stop == STOP_INTERRUPTED ? NO_PEER : first_to_fail(scene);
    int32_t lost = lost_first(scene, failed);
    bool is_waiting = scene->stop == STOP_HANG || scene->stop == STOP_TIMEOUT ||
                      scene->stop == STOP_INTERRUPTED || scene->stop == STOP_INSPECTED;
    verdict_t verdict;

    if (scene->stop == STOP_INSPECTED) {
        explain_waiting(scene, "running", result);
        return VERDICT_TIMEOUT;
    }
    if (lost != NO_PEER) {
        return judge_lost_host(scene, lost, result);
    }
    if (is_untested(scene, failed == NO_PEER && !is_waiting && !launcher_failed(scene), result)) {
        return VERDICT_UNTESTED;
    }
    if (failed != NO_PEER) {
        verdict = verdict_of_ending(scene, &scene->ranks[failed]->rank.head.ending);
        explain_ending(scene, failed, verdict_names[verdict], result);
        return verdict;
    }
    if (is_waiting) {
        verdict = scene->stop == STOP_HANG ? VERDICT_HANG : VERDICT_TIMEOUT;
        explain_waiting(scene, verdict_names[verdict], result);
        return verdict;
    }
    verdict = judge_launcher(scene, result);
    return verdict != VERDICT_PASS ? verdict : judge_firings(scene, result);
}

/* Under a failure: is the job still held by what the fault does? */
static bool cause_lasts(const scene_t *scene, const json_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        if (snapshot->rank.head.last_failure &&
            snapshot_seconds(snapshot, snapshot->rank.head.last_failure) >
                scene->seconds - scene->quiet_seconds / 2) {
            return true;
        }
    }
    EACH (fault, get(result, "faults")) {
        size_t index = fault_find(get_text(fault, "name"));
        if (get_int(fault, "fired") && strstr(get_text(fault, "spec"), "for=forever") &&
            fault_at(index)->class == CLASS_LEGAL) {
            return true;
        }
    }
    return scene->has_halted_rank;
}

bool judge_is_bug(const scene_t *scene, verdict_t verdict, fault_class_t class,
                  const json_t *result)
{
    if (!verdict_is_bad(verdict) || verdict == VERDICT_TIMEOUT || class == CLASS_VIOLATION ||
        get(result, "lost_host")) {
        return false;
    }
    if (class == CLASS_LEGAL || verdict == VERDICT_CORRUPT) {
        return true;
    }
    if (verdict == VERDICT_CRASH) {
        return scene->ranks[first_to_fail(scene)]->rank.head.ending.code != SIGABRT;
    }
    return verdict == VERDICT_HANG && !cause_lasts(scene, result);
}
