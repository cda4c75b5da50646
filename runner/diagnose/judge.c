#include "runner/diagnose/judge.h"
#include "runner/base/files.h"
#include "runner/diagnose/ending.h"
#include "runner/diagnose/frames.h"
#include "runner/diagnose/waiting.h"
#include "runner/layout/run_dir.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Seconds by which the times of two hosts may disagree, after their clocks are matched. */
#define CLOCK_DOUBT 0.1

static void conclude(result_t *result, verdict_t verdict, const char *why)
{
    result->verdict = verdict;
    result->explanation = g_strdup_printf("%s: %s", verdict_names[verdict], why);
}

static char *launcher_output(const scene_t *scene, unsigned lines)
{
    g_autofree char *path = g_strdup_printf("%s/" LAUNCHER_OUTPUT, scene->run_dir);
    return file_tail(path, lines);
}

static bool launcher_failed(const scene_t *scene)
{
    return scene->stop == STOP_LAUNCHER_ENDED &&
           (scene->launcher_status != 0 || scene->guard_was_lost);
}

static int32_t named_by_launcher(const scene_t *scene)
{
    g_autofree char *output = launcher_output(scene, 400);
    const char *mention = scene->rank_phrase ? strstr(output, scene->rank_phrase) : NULL;

    return mention ? (int32_t)strtol(mention + strlen(scene->rank_phrase), NULL, 10) : NO_PEER;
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
                          scene_model(scene, rank)->needs_finalize &&
                          !(head->flags & RANK_FINALIZED);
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
        return "loaded a UCX whose layout the injector does not know (it needs 1.13 or later)";
    }
    if (!(flags & RANK_HAS_WORKER) &&
        ending_is_bad(snapshot->rank.head.ending.kind, snapshot->rank.head.ending.code)) {
        return "failed before it had started UCX";
    }
    if (!(flags & RANK_HAS_WORKER)) {
        return "never used UCX: is another pml selected, or was MPI built without UCX?";
    }
    return scene->schedule->ucx == UCX_INSTRUMENTED && !(flags & RANK_INSTRUMENTED)
               ? "loaded another UCX than the instrumented one: use --ucx system"
               : NULL;
}

static bool has_singleton(const scene_t *scene)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (!scene->ranks[rank]->rank.is_damaged &&
            scene->ranks[rank]->rank.head.flags & RANK_IS_SINGLETON) {
            return true;
        }
    }
    return false;
}

/* A bad end counts once any rank is under test; a good one only if all are. */
static bool is_untested(const scene_t *scene, bool ended_well, result_t *result)
{
    int32_t first = NO_PEER, count = 0;

    for (int32_t rank = scene->np - 1; rank >= 0; rank--) {
        if (why_untested(scene, rank)) {
            first = rank;
            count++;
        }
    }
    if (scene->np > 0 && (ended_well ? count == 0 : count < scene->np || result->fired)) {
        return false;
    }
    g_autofree char *output = launcher_output(scene, 16);
    g_autofree char *path =
        g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, first == NO_PEER ? 0 : first);
    g_autofree char *why =
        launcher_failed(scene) && (first == NO_PEER || scene_state(scene, first) == STATE_ABSENT)
            ? g_strdup("the job did not start, or ended before it used MPI or UCX")
            : g_strdup_printf("rank %d %s", first == NO_PEER ? 0 : first,
                              first == NO_PEER ? "never used MPI or UCX"
                                               : why_untested(scene, first));
    g_autofree char *own = file_tail(path, 8);
    result->output = g_strdup(*own ? own : output);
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

static void judge_lost_host(const scene_t *scene, int32_t lost, result_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (scene_state(scene, rank) == STATE_HOST_LOST) {
            *PUSH(result->culprits) = rank;
        }
    }
    result->lost_host = g_strdup(scene->ranks[lost]->rank.head.host);
    result->signature = g_strdup("error: a host vanished");

    g_autofree char *ranks = ranks_text(&result->culprits);
    g_autofree char *why =
        g_strdup_printf("host %s has vanished, or its watcher was ended; ranks %s are lost",
                        result->lost_host, ranks);
    conclude(result, VERDICT_ERROR, why);
}

static const char *starter(const scene_t *scene)
{
    return scene->has_launcher ? "launcher" : "command";
}

static void conclude_failed_shutdown(const scene_t *scene, int32_t rank, const char *what,
                                     const char *place, result_t *result)
{
    g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, rank);

    result->verdict = VERDICT_ERROR;
    result->explanation = g_strdup_printf(
        "error: rank %d failed with %s, in %s\nits shutdown then hung", rank, what, place);
    result->output = file_tail(path, 8);
    *PUSH(result->culprits) = rank;
}

static bool judge_error_stop(const scene_t *scene, int32_t rank, result_t *result)
{
    EACH (thread, scene->stacks[rank]->threads) {
        OWNED_FRAMES frames_t frames = frames_of_thread(&thread->frames);

        EACH (frame, frames) {
            if (g_pattern_match_simple("_gfortran_*error_stop*", frame->function)) {
                const frame_t *site =
                    frame + 1 < frames.items + frames.count ? frame + 1 : frames_call_site(&frames);

                result->signature =
                    g_strdup_printf("error: ERROR STOP in %s", site ? site->function : "??");
                conclude_failed_shutdown(scene, rank, "ERROR STOP", site ? frame_place(site) : "??",
                                         result);
                return true;
            }
        }
    }
    return false;
}

/* A message with no ending is that of ending_foretell(): the failure, and then its place. */
static bool judge_foretold(const scene_t *scene, int32_t rank, result_t *result)
{
    const ending_t *ending = &scene->ranks[rank]->rank.head.ending;
    g_autofree char *what = g_strndup(ending->message, sizeof(ending->message));
    char *place = strchr(what, '\n');

    if (ending->kind || !place) {
        return false;
    }
    *place++ = '\0';
    result->signature = g_strdup_printf("error: %s in %s", what, place);
    conclude_failed_shutdown(scene, rank, what, place, result);
    return true;
}

/* A rank whose shutdown hangs may not have got as far as exit(). */
static bool judge_failed_shutdown(const scene_t *scene, result_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        if (judge_foretold(scene, rank, result) || judge_error_stop(scene, rank, result)) {
            return true;
        }
    }
    return false;
}

/* Returns whether the launcher's end makes the run a bad one. */
static bool judge_launcher(const scene_t *scene, result_t *result)
{
    size_t finished = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        finished += scene->ranks[rank]->rank.head.ending.kind == END_EXIT;
        if (scene->ranks[rank]->rank.head.ending.kind == END_INJECTED) {
            *PUSH(result->culprits) = rank;
        }
    }

    size_t killed = result->culprits.count;
    bool outlives = killed && finished + killed == (size_t)scene->np &&
                    !(scene->schedule->must_recover == true && scene->has_launcher);
    if (outlives || (!launcher_failed(scene) &&
                     !(killed && scene->schedule->must_recover == true && scene->has_launcher))) {
        result->culprits.count = 0;
        return false;
    }
    g_autofree char *why =
        scene->guard_was_lost ? g_strdup("the process that guards the job was killed")
        : killed              ? g_strdup(scene->has_launcher
                                             ? "the launcher ended the job after a fault killed a rank"
                                             : "the command failed after a fault killed one of its processes")
        : WIFSIGNALED(scene->launcher_status)
            ? g_strdup_printf("the %s was killed by signal %d", starter(scene),
                              WTERMSIG(scene->launcher_status))
            : g_strdup_printf("the %s exited with status %d", starter(scene),
                              WEXITSTATUS(scene->launcher_status));
    verdict_t verdict = WIFEXITED(scene->launcher_status) &&
                                WEXITSTATUS(scene->launcher_status) == scene->schedule->corrupt_exit
                            ? VERDICT_CORRUPT
                            : VERDICT_ERROR;
    conclude(result, verdict, why);
    result->signature = g_strdup(result->explanation);
    result->output = launcher_output(scene, 8);
    return true;
}

static void judge_firings(const scene_t *scene, result_t *result)
{
    for (size_t i = 0; i < scene->schedule->spec_count; i++) {
        const fault_report_t *fault = &result->faults.items[i];
        const char *advice = fault_at(scene->schedule->specs[i].fault)->if_unreached;

        if (fault->fired == 0) {
            g_autofree char *why =
                fault->reached > 0
                    ? g_strdup_printf("%s never fired: its triggers chose none of the %lld hits "
                                      "that passed its filters",
                                      fault->spec, (long long)fault->reached)
                    : g_strdup_printf("%s never fired: the job never reached its point with a hit "
                                      "that passed its filters%s%s",
                                      fault->spec, advice ? "\n" : "", or_empty(advice));

            conclude(result, VERDICT_NOT_FIRED, why);
            return;
        }
    }

    g_autofree char *summary = g_strdup_printf("%d rank%s finished in %.2f s", scene->np,
                                               scene->np == 1 ? "" : "s", scene->seconds);
    conclude(result, VERDICT_PASS, summary);
}

void judge(const scene_t *scene, result_t *result)
{
    int32_t failed = scene->stop == STOP_INTERRUPTED ? NO_PEER : first_to_fail(scene);
    int32_t lost = lost_first(scene, failed);
    bool is_waiting =
        scene->stop == STOP_HANG || scene->stop == STOP_TIMEOUT || scene->stop == STOP_INTERRUPTED;

    if (scene->stop == STOP_INSPECTED) {
        result->verdict = VERDICT_RUNNING;
        explain_waiting(scene, result);
    } else if (lost != NO_PEER) {
        judge_lost_host(scene, lost, result);
    } else if (has_singleton(scene)) {
        conclude(result, VERDICT_UNTESTED,
                 "each process started as a job of one rank: the program loads another MPI than "
                 "the launcher's. Compare `ldd PROGRAM` with `which mpirun`");
    } else if (is_untested(
                   scene,
                   failed == NO_PEER && !is_waiting &&
                       (!launcher_failed(scene) || (scene->schedule->server && !result->fired)),
                   result)) {
        return;
    } else if (failed != NO_PEER) {
        result->verdict = verdict_of_ending(scene, &scene->ranks[failed]->rank.head.ending);
        explain_ending(scene, failed, result);
    } else if (is_waiting) {
        if (judge_failed_shutdown(scene, result)) {
            return;
        }
        result->verdict = scene->stop == STOP_HANG ? VERDICT_HANG : VERDICT_TIMEOUT;
        explain_waiting(scene, result);
    } else if (!judge_launcher(scene, result)) {
        judge_firings(scene, result);
    }
}

/* UCP tells a process that has asked for it when its peer is dead, but not when it has only
 * stopped. */
static bool is_told_of_deaths(const scene_t *scene)
{
    bool is_told = false;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        rank_state_t state = scene_state(scene, rank);

        if (state_is_halted(state) && !state_is_gone(state)) {
            return false;
        }
        is_told |= state == STATE_WAITING && scene->ranks[rank]->rank.head.handles_peer_errors;
    }
    return is_told;
}

/* Under a failure: is the job still held by what the fault does? */
static bool cause_lasts(const scene_t *scene, const result_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];
        if (snapshot->rank.head.last_failure &&
            snapshot_seconds(snapshot, snapshot->rank.head.last_failure) >
                scene->seconds - scene->quiet_seconds / 2) {
            return true;
        }
    }
    for (size_t i = 0; i < scene->schedule->spec_count; i++) {
        const spec_words_t *words = &scene->schedule->specs[i];

        if (result->faults.items[i].fired && spec_duration(words) == FOREVER &&
            (fault_at(words->fault)->class == CLASS_LEGAL ||
             words->fault == fault_find("partition"))) {
            return true;
        }
    }
    return scene->has_halted_rank && !is_told_of_deaths(scene);
}

static bool is_orderly_end(const result_t *result)
{
    return result->verdict == VERDICT_ERROR || result->aborted;
}

bool judge_needs_restart(const scene_t *scene, const result_t *result)
{
    bool has_struck = false;

    for (size_t i = 0; i < scene->schedule->spec_count; i++) {
        has_struck |= result->faults.items[i].class == CLASS_FAILURE &&
                      result->faults.items[i].fired >
                          (scene->earlier ? scene->earlier->faults.items[i].fired : 0);
    }
    return scene->schedule->must_recover == true && scene->has_launcher && has_struck &&
           result->class == CLASS_FAILURE && !result->lost_host && is_orderly_end(result) &&
           scene->plan->life <= MAX_LIVES;
}

bool judge_is_bug(const scene_t *scene, const result_t *result)
{
    verdict_t verdict = result->verdict;

    if (!verdict_is_bad(verdict) || verdict == VERDICT_TIMEOUT ||
        result->class == CLASS_VIOLATION || result->lost_host) {
        return false;
    }
    if (result->class != CLASS_FAILURE || verdict == VERDICT_CORRUPT) {
        return true;
    }
    return is_orderly_end(result) ? scene->schedule->must_recover == true
                                  : verdict == VERDICT_CRASH || !cause_lasts(scene, result);
}
