#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/launch/launcher.h"
#include "runner/launch/planning.h"
#include "runner/launch/pretend.h"
#include "runner/layout/host_dir.h"
#include "runner/layout/run_dir.h"
#include "runner/run/oracle.h"
#include "runner/run/state.h"
#include "runner/watch/gdb.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAUNCHER_PATIENCE (5 * SECOND)

static bool publish_plan(session_t *session, const char *directory, const char *name,
                         problem_t *problem)
{
    g_autofree char *path = g_strdup_printf("%s/%s", directory, name);

    free(session->plan);
    if (!(session->plan = schedule_plan(session->schedule, problem))) {
        return false;
    }
    session->plan->has_input = session->input != INPUT_NONE;
    session->plan->life =
        session->options->earlier ? (uint32_t)session->options->earlier->restarts + 2 : 1;
    session->plan->survey = session->options->survey;
    session->plan->looping = session->options->looping && !schedule_leaves_host(session->schedule);
    session->started = clock_now();
    session->detector = detector_create(session->schedule->hang_timeout, session->started);
    session->detector.awaits_heirs =
        session->plan->must_recover && launcher_of(session->schedule)->is_none;
    session->detector.is_hasty = session->options->is_hasty;
    session->detector.is_in_suite = session->options->suite_host_dir != NULL;
    return file_write(path, session->plan, plan_size(session->plan), problem);
}

static bool copy_gdb_script(const session_t *session, problem_t *problem)
{
    size_t size;
    g_autofree char *script = file_read(session->options->gdb_script, 1 << 20, &size);
    g_autofree char *folder = g_strdup_printf("%s/" GDB_DIR, session->directory);
    g_autofree char *path = g_strdup_printf("%s/" GDB_SCRIPT, folder);

    if (!script) {
        return fail(problem, "cannot read %s: %s", session->options->gdb_script, strerror(errno));
    }
    return directory_make(folder, problem) && file_write(path, script, size, problem);
}

static bool prepare_files(session_t *session, problem_t *problem)
{
    g_autofree char *output = g_strdup_printf("%s/output", session->directory);
    g_autofree char *schedule = g_strdup_printf("%s/" SCHEDULE_FILE, session->directory);

    if (!directory_make(output, problem)) {
        return false;
    }
    session->stamp = oracles_prepare(session->schedule, session->directory);
    session->stamp =
        session->options->earlier ? (uint64_t)session->options->earlier->stamp : session->stamp;
    return (session->options->is_trial || schedule_save(schedule, session->schedule, problem)) &&
           (!session->options->gdb_script || copy_gdb_script(session, problem)) &&
           publish_plan(session, session->directory, PLAN_FILE, problem);
}

/* The guard starts first and waits, so that there is no moment at which a
 * SIGKILL would leave the host's directory behind. */
static bool launch(session_t *session, problem_t *problem)
{
    const schedule_t *schedule = session->schedule;
    const session_options_t *options = session->options;
    placement_t placement = {.run_dir = session->directory,
                             .host_dir = session->host_dir,
                             .journal =
                                 options->workspace ? workspace_journal(options->workspace) : NULL,
                             .cores = options->cores ? options->cores : process_cores(),
                             .shares_host = options->shares_host || options->suite_host_dir,
                             .is_restart = options->earlier != NULL,
                             .keeps_output = options->suite_host_dir != NULL};
    command_t command = command_build(schedule, &placement);
    guard_task_t task = {
        .command = &command,
        .directory = schedule->directory,
        .run_dir = session->directory,
        .host_dir = session->host_dir,
        .log = LAUNCHER_OUTPUT,
        .lifeline = options->workspace ? workspace_lifeline(options->workspace) : -1,
        .leaves_host = schedule_leaves_host(schedule),
        .has_own_network = schedule->transport == TRANSPORT_TCP2 || pretend_spec(schedule),
        .pretends_hosts = pretend_spec(schedule) != NULL,
        .input = session->input,
        .keeps_output = placement.keeps_output};
    bool is_guarded = guard_start(&session->guard, &task, problem);

    command_clear(&command);
    if (!is_guarded) {
        return false;
    }
    if (mkdir(session->host_dir, 0700) != 0) {
        return fail(problem, "cannot make %s: %s", session->host_dir, strerror(errno));
    }
    session->launched = clock_now();
    if (!(session->cluster =
              cluster_open(session->directory, session->host_dir, schedule->np, problem))) {
        return false;
    }
    /* Inside an allocation our own binding says nothing of the ranks'. */
    cluster_board(session->cluster)->cores = task.leaves_host ? 0 : placement.cores;
    guard_release(&session->guard);
    return true;
}

session_t *session_start(const schedule_t *schedule, const char *directory,
                         const session_options_t *options, problem_t *problem)
{
    session_t *session = g_malloc0_n(1, sizeof(*session));

    *session = (session_t){
        .schedule = schedule,
        .options = options,
        .directory = directory,
        .host_dir = host_dir_name(schedule_leaves_host(schedule) ? NULL : options->suite_host_dir),
        .input =
            schedule->job ? INPUT_NONE : guard_input(options->is_only_launch && !options->earlier)};
    if (!prepare_files(session, problem) || !launch(session, problem)) {
        session_stop(session);
        return NULL;
    }
    return session;
}

result_t *session_finish(session_t *session)
{
    session->stop = monitor_watch(session);
    return collect_result(session, session->stop, session->directory);
}

bool session_can_continue(const session_t *session)
{
    return session->stop == STOP_ROUND_ENDED;
}

bool session_continue(session_t *session, const schedule_t *schedule, problem_t *problem)
{
    board_t *board = cluster_board(session->cluster);

    session->schedule = schedule;
    if (!publish_plan(session, session->host_dir, NEXT_PLAN_FILE, problem)) {
        return false;
    }
    for (size_t i = 0; i < schedule->spec_count; i++) {
        board->reached[i] = 0;
    }
    for (int rank = 0; rank < schedule->np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, session->directory, rank);

        (void)!truncate(path, 0);
    }
    board->attention = ATTENTION_NONE;
    board->generation = ++session->round;
    return true;
}

void session_hold(session_t *session)
{
    size_t np;

    cluster_board(session->cluster)->attention = ATTENTION_NONE;
    while (!interrupted_by() && !guard_wait(&session->guard, 50 * MILLISECOND)) {
        cluster_sample(session->cluster, &np);
        monitor_serve_requests(session);
    }
}

int session_let_go(session_t *session)
{
    if (session->stop == STOP_BAD_ENDING) {
        cluster_board(session->cluster)->attention = ATTENTION_NONE;
        cluster_board(session->cluster)->exit_allowed = 1;
        guard_wait(&session->guard, LAUNCHER_PATIENCE);
    }
    return session->guard.launcher_ended && !session->guard.was_lost
               ? process_exit_code(session->guard.launcher_status)
               : 1;
}

void session_stop(session_t *session)
{
    if (!session) {
        return;
    }
    if (session->guard.pid > 0) {
        guard_finish(&session->guard, session->directory, session->host_dir);
    }
    cluster_close(session->cluster);
    g_autofree char *plan = g_strdup_printf("%s/" PLAN_FILE, session->directory);
    unlink(plan);
    free(session->plan);
    free(session->host_dir);

    free(session->shown.items);
    free(session->quiet.pulses.items);
    free(session);
}
