#include "runner/run/oracle.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/launch/environment.h"
#include "runner/launch/guard.h"
#include "runner/layout/run_dir.h"
#include "runner/run/session.h"

#include "protocol/hash.h"
#include "runner/compare/lines.h"
#include "runner/run/leftovers.h"
#include "runner/run/losses.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK_OUTPUT "output/check.txt"

enum {
    CHECK_LINES = 8,
    ROOM_WANTED = 64 << 10,
    MOST_DOUBT_BYTES = 64 << 20,
    /* As a shell gives them. */
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_SIGNALS = 128
};

typedef enum { OPINION_RIGHT, OPINION_WRONG, OPINION_NONE } opinion_t;

typedef struct {
    const char *signature;
    bool (*applies)(const schedule_t *schedule);
    /* Says why in `reason`, unless the result is right. It may add output and notes. */
    opinion_t (*judge)(const remains_t *remains, result_t *result, problem_t *reason);
} oracle_t;

static bool has_check(const schedule_t *schedule)
{
    return schedule->check != NULL;
}

/* An assertion that aborts is the check's own answer. Any other signal has cut it short. */
static opinion_t opinion_of_status(int status, const char *story, problem_t *reason)
{
    int signal =
        status > STATUS_SIGNALS && status < STATUS_SIGNALS + SIGRTMIN ? status - STATUS_SIGNALS : 0;

    if (signal && signal != SIGABRT) {
        fail(reason, "--check died of signal %d, so it gave no answer", signal);
        return OPINION_NONE;
    }
    if (status >= STATUS_NOT_EXECUTABLE && status < STATUS_SIGNALS) {
        fail(reason, "--check could not be run (status %d)", status);
        return OPINION_NONE;
    }
    fail(reason, "%s, and --check exited with status %d", story, status);
    return status ? OPINION_WRONG : OPINION_RIGHT;
}

static opinion_t run_check(const remains_t *remains, result_t *result, problem_t *reason)
{
    const schedule_t *schedule = remains->schedule;
    const workspace_t *workspace = remains->workspace;
    uint64_t limit = schedule->timeout ? schedule->timeout : DEFAULT_TIMEOUT;
    uint64_t deadline = clock_after(limit);
    command_t command = {.settings = environment_of_check(
                             remains->run_dir, workspace ? workspace_journal(workspace) : NULL)};
    guard_task_t task = {.command = &command,
                         .directory = schedule->directory,
                         .run_dir = remains->run_dir,
                         .log = CHECK_OUTPUT,
                         .lifeline = workspace ? workspace_lifeline(workspace) : -1};
    guard_t guard;

    strings_add_all(&command.argv, &(strings_t){(char *[]){"/bin/sh", "-c", schedule->check}, 3});

    bool has_started = guard_start(&guard, &task, reason);
    command_clear(&command);
    if (!has_started) {
        return OPINION_NONE;
    }
    guard_release(&guard);
    while (!guard_wait(&guard, 20 * MILLISECOND) && !must_stop() && clock_now() < deadline) {
    }
    guard_finish(&guard, remains->run_dir, NULL);

    opinion_t opinion =
        guard.launcher_ended && !guard.was_lost
            ? opinion_of_status(process_exit_code(guard.launcher_status),
                                verdict_is_good(result->verdict)
                                    ? "the job ended well"
                                    : "the job was killed with no --must-recover to start it again",
                                reason)
            : OPINION_NONE;
    if (opinion != OPINION_RIGHT && must_stop()) {
        result->interrupted = true;
        fail(reason, "chaos was interrupted while --check ran");
        return OPINION_NONE;
    }
    if (!guard.launcher_ended || guard.was_lost) {
        fail(reason, "--check did not end within %s", text_duration(limit).text);
    }
    if (opinion != OPINION_RIGHT) {
        g_autofree char *log = g_build_filename(remains->run_dir, CHECK_OUTPUT, NULL);

        g_free(result->output);
        result->output = file_tail(log, CHECK_LINES);
    }
    return opinion;
}

static bool has_comparison(const schedule_t *schedule)
{
    return schedule->compare != NULL;
}

/* NULL if it is the job's output that is compared. */
static char *compared_file(const schedule_t *schedule)
{
    return schedule->compare && strcmp(schedule->compare, "stdout") != 0
               ? g_canonicalize_filename(schedule->compare, schedule->directory)
               : NULL;
}

/* It changes whenever the file does. 0 if there is no such file. */
static uint64_t stamp_of(const char *path)
{
    struct stat status;

    return path && stat(path, &status) == 0
               ? hash_mix(hash_mix(status.st_ino, (uint64_t)status.st_ctim.tv_sec),
                          (uint64_t)status.st_ctim.tv_nsec) |
                     1
               : 0;
}

/* The processes of one side, or of a suite, share a file. */
static strings_t output_files(const remains_t *remains, int32_t np)
{
    strings_t paths = {0};

    if (remains->schedule->suite == true) {
        strings_add_format(&paths, "%s/" LAUNCHER_OUTPUT, remains->run_dir);
        return paths;
    }
    for (int32_t rank = 0; rank < np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, remains->run_dir, rank);
        g_autofree char *real = realpath(path, NULL);

        strings_add_once(&paths, real ? real : path);
    }
    return paths;
}

static opinion_t compare(const remains_t *remains, result_t *result, problem_t *reason)
{
    const char *name = remains->schedule->compare;
    g_autofree char *file = compared_file(remains->schedule);
    OWNED_STRINGS strings_t paths = file ? (strings_t){0} : output_files(remains, result->np);
    baseline_t *baseline = remains->baseline;

    if (file && (stamp_of(file) == 0 || stamp_of(file) == remains->stamp)) {
        fail(reason, "the job ended well, and did not write %s%s", name,
             stamp_of(file) ? ": that file is older than the job" : "");
        return OPINION_WRONG;
    }
    if (file) {
        strings_add(&paths, file);
    }

    g_autoptr(sample_t) sample =
        sample_take(&paths, file != NULL, baseline_masks(baseline), remains->run_dir, reason);
    if (!sample) {
        fail_within(reason, "--compare %s", name);
        return OPINION_NONE;
    }
    if (!baseline_is_settled(baseline)) {
        baseline_learn(baseline, g_steal_pointer(&sample));
        return OPINION_RIGHT;
    }
    if (baseline_left_out(baseline)) {
        text_append(&result->not_compared, "%s", baseline_left_out(baseline));
        strings_add_format(&result->notes, "--compare left out what varies with no fault: %s",
                           baseline_left_out(baseline));
    }

    g_autofree char *difference = !file && result->restarts ? baseline_compare_end(baseline, sample)
                                                            : baseline_compare(baseline, sample);
    fail(reason, "the job ended well, and %s differs from that with no fault, first at:\n%s", name,
         or_empty(difference));
    return difference ? OPINION_WRONG : OPINION_RIGHT;
}

/* Where a job must recover, its own oracles say which files matter. */
static bool has_io_error(const schedule_t *schedule)
{
    return schedule_find(schedule, "io_error") &&
           !(schedule->must_recover == true && (schedule->check || schedule->compare));
}

static opinion_t find_losses(const remains_t *remains, result_t *result, problem_t *reason)
{
    return remains->scene && losses_find(remains->scene, &result->site, reason) ? OPINION_WRONG
                                                                                : OPINION_RIGHT;
}

static const oracle_t oracles[] = {
    {"corrupt: --check failed", has_check, run_check},
    {"corrupt: the result differs from that with no fault", has_comparison, compare},
    {"corrupt: a write failed, and the job ended well", has_io_error, find_losses},
};

bool oracles_check(const schedule_t *schedule, problem_t *problem)
{
    g_autoptr(baseline_t) baseline = baseline_create(
        schedule->tolerance, schedule->absolute_tolerance, &schedule->masks, problem);

    if ((schedule->check && !*schedule->check) || (schedule->compare && !*schedule->compare)) {
        return fail(problem, "--check and --compare need a value");
    }
    return baseline &&
           (schedule->compare ||
            (!schedule->tolerance && !schedule->absolute_tolerance && !schedule->masks.count) ||
            fail(problem, "--tolerance, --absolute-tolerance and --mask need --compare"));
}

bool oracles_apply(const schedule_t *schedule)
{
    bool applies = false;

    for (size_t i = 0; i < G_N_ELEMENTS(oracles); i++) {
        applies = applies || oracles[i].applies(schedule);
    }
    return applies;
}

uint64_t oracles_prepare(const schedule_t *schedule, const char *run_dir)
{
    g_autofree char *file = compared_file(schedule);
    g_autofree char *mark = g_build_filename(run_dir, WHOLE_OUTPUT_MARK, NULL);
    problem_t found_by_has_room;

    if (schedule->check || (schedule->compare && !file)) {
        file_write(mark, "", 0, &found_by_has_room);
    }
    return stamp_of(file);
}

/* On a full disk the job's output is cut short, through no fault of the job. */
static bool has_room(const char *run_dir, problem_t *reason)
{
    g_autofree char *path = g_build_filename(run_dir, "room", NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int error = file < 0 ? errno : posix_fallocate(file, 0, ROOM_WANTED);

    if (file >= 0) {
        close(file);
        unlink(path);
    }
    return !error || fail(reason, "the job's output may be incomplete: cannot write in %s: %s",
                          run_dir, strerror(error));
}

static void add_doubts(const char *run_dir, result_t *result)
{
    g_autofree char *path = g_build_filename(run_dir, DOUBTS_FILE, NULL);
    g_autofree char *text = file_read(path, MOST_DOUBT_BYTES, NULL);
    g_auto(GStrv) lines = g_strsplit(or_empty(text), "\n", -1);

    for (char **line = lines; *line && **line; line++) {
        strings_add_once(&result->doubts, *line);
    }
}

static bool was_killed(const result_t *result)
{
    bool was = false;

    EACH (fault, result->faults) {
        was |= fault->fired && fault_at(fault_find(fault->name))->action == ACTION_KILL;
    }
    return was;
}

/* A kill excuses the job's end, but not the files that it leaves. */
static bool judges(const oracle_t *oracle, const schedule_t *schedule, result_t *result)
{
    if (!oracle->applies(schedule) || verdict_is_good(result->verdict)) {
        return oracle->applies(schedule);
    }

    bool is_excused = oracle->judge == run_check && verdict_is_bad(result->verdict) &&
                      !result->bug && result->class == CLASS_FAILURE &&
                      schedule->must_recover != true;
    if (is_excused && !was_killed(result)) {
        strings_add(&result->listed, "--check was not run where a failure ended the job; "
                                     "--must-recover starts such a job again, and then checks it");
    }
    return is_excused && was_killed(result);
}

void oracles_judge(const remains_t *remains, result_t *result)
{
    add_doubts(remains->run_dir, result);
    leftovers_add(remains->run_dir, result);
    for (const oracle_t *oracle = oracles; oracle < oracles + G_N_ELEMENTS(oracles); oracle++) {
        problem_t reason;
        opinion_t opinion = !judges(oracle, remains->schedule, result) ? OPINION_RIGHT
                            : has_room(remains->run_dir, &reason)
                                ? oracle->judge(remains, result, &reason)
                                : OPINION_NONE;

        if (opinion == OPINION_WRONG && has_room(remains->run_dir, &reason)) {
            result_conclude(result, VERDICT_CORRUPT, reason.text);
            result->bug = result->class != CLASS_VIOLATION;
            text_replace(&result->signature, oracle->signature);
            g_free(result->identity.clue);
            result->identity.clue = text_last_shape(*result->output ? result->output : reason.text);
            text_replace(&result->identity.what, oracle->signature);
        } else if (opinion != OPINION_RIGHT) {
            result_conclude(result, VERDICT_UNTESTED, reason.text);
        }
    }
    strings_add_all(&result->notes, &result->listed);
}
