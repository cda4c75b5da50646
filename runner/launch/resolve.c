#include "runner/launch/resolve.h"

#include "runner/base/files.h"
#include "runner/launch/builtin.h"
#include "runner/launch/guess.h"
#include "runner/launch/launcher.h"
#include "runner/launch/libraries.h"
#include "runner/launch/line.h"
#include "runner/launch/machine.h"
#include "runner/launch/planning.h"
#include "runner/launch/pretend.h"
#include "runner/layout/install.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_JOB "alltoall"

enum { DEFAULT_NP = 2, DEFAULT_SEED = 1 };

/* Settles whether the command is a suite, and refuses options that do not go with its kind. */
static bool resolve_kind(schedule_t *schedule, problem_t *problem)
{
    bool is_none = launcher_of(schedule)->is_none;
    bool has_launch_options =
        schedule->np != UNSET || schedule->launcher || schedule->launcher_options.count || is_none;
    int started = schedule->server ? 2 : 1;

    if ((is_none || schedule->suite == true) && !schedule->argv.count &&
        !(is_none && schedule->job && schedule->server)) {
        return fail(problem, "--suite, --server and --launcher none need a command after --");
    }
    if (schedule->ready && !schedule->server) {
        return fail(problem, "--ready needs --server");
    }
    if (is_none &&
        (schedule->launcher_options.count || (schedule->np != UNSET && schedule->np != started) ||
         (schedule->launcher && strcmp(schedule->launcher, "none") != 0))) {
        return fail(
            problem,
            "with --server or --launcher none each command runs once, so --np and a launcher's "
            "options do not apply; a command may be a whole mpirun line");
    }
    if (schedule->suite == true && has_launch_options) {
        return fail(
            problem,
            "a suite starts its own jobs, so --np, --server and a launcher's options do not apply");
    }
    if (schedule->suite == UNSET && !has_launch_options && !schedule_has_own_launcher(schedule) &&
        guess_is_suite(&schedule->argv, schedule->directory)) {
        schedule->suite = true;
    }
    schedule->np = is_none ? started : schedule->np;
    return true;
}

static bool check_recovery(const schedule_t *schedule, problem_t *problem)
{
    bool is_none = launcher_of(schedule)->is_none;

    if (schedule->must_recover != true && (schedule->restart || schedule->down_time)) {
        return fail(problem, "--restart and --down-time need --must-recover");
    }
    if (schedule->must_recover == true && schedule->suite == true) {
        return fail(
            problem,
            "--must-recover cannot start the jobs of a suite again: give one job's own command");
    }
    if (schedule->restart && (is_none || schedule->job || !*schedule->restart)) {
        return fail(problem, "--restart takes a command for your own MPI job. A process with no "
                             "launcher is started again as it was at first");
    }
    if (schedule->down_time == FOREVER) {
        return fail(problem, "--down-time must be a time, such as 2s");
    }
    return !schedule_leaves_host(schedule) ||
           (schedule->transport != TRANSPORT_TCP2 && !schedule_find(schedule, "partition") &&
            !schedule_find(schedule, "lane_down")) ||
           fail(problem, "partition, lane_down and --transport tcp2 need a job on one host");
}

static bool resolve_np(schedule_t *schedule, const job_t *job, problem_t *problem)
{
    if (schedule_has_own_launcher(schedule)) {
        int in_line = line_ranks(&schedule->argv, (size_t)launcher_position(schedule));
        if (in_line > MAX_RANKS) {
            return fail(problem, "a job has at most %d ranks", MAX_RANKS);
        }
        if (in_line && schedule->np != UNSET && in_line != schedule->np) {
            return fail(problem, "--np says %d ranks and the launcher's line says %d", schedule->np,
                        in_line);
        }
        schedule->np = in_line ? in_line : schedule->np;
    } else if (schedule->np == UNSET && schedule->suite != true) {
        int allocated = job && job->max_np ? UNSET : launcher_allocated_tasks();
        schedule->np = allocated != UNSET ? allocated : job ? job->default_np : DEFAULT_NP;
    }
    if (job && (schedule->np < 2 || (job->max_np && schedule->np > job->max_np))) {
        return fail(problem, "the job %s needs %s 2 ranks, not %d", job->name,
                    job->max_np ? "exactly" : "at least", schedule->np);
    }
    if (schedule->np != UNSET && !schedule_leaves_host(schedule) &&
        memory_needed(schedule->np) > memory_available()) {
        return fail(problem, "%d ranks need about %s of memory, and %s is available", schedule->np,
                    text_bytes(memory_needed(schedule->np)).text,
                    text_bytes(memory_available()).text);
    }
    return true;
}

/* The caller's settings win over saved ones, so that a fix can be tried. */
static void take_environment(schedule_t *schedule)
{
    for (char **entry = environ; *entry; entry++) {
        if (g_str_has_prefix(*entry, "UCX_") || g_str_has_prefix(*entry, "OMPI_MCA_")) {
            settings_put(&schedule->environment, *entry, true);
        }
    }
}

static bool asks_for_tcp_only(const schedule_t *schedule)
{
    return g_regex_match_simple("^(self,)?tcp(,(self|sockcm|cuda\\w*|rocm\\w*|ze))*$",
                                or_empty(settings_get(&schedule->environment, "UCX_TLS")), 0, 0);
}

static bool check_abi(const schedule_t *schedule, problem_t *problem)
{
    mpi_flavour_t flavour = machine_mpi_flavour(schedule_mpirun(schedule));

    if (schedule->job && !install_has_jobs(flavour == MPI_HYDRA)) {
        return fail(problem,
                    "the built-in jobs were not built for %s: give your own program after --, or "
                    "run `make jobs` with that MPI's mpicc on PATH",
                    flavour == MPI_HYDRA ? "MPICH" : "Open MPI");
    }
    return true;
}

static bool check_machine(const schedule_t *schedule, problem_t *problem)
{
    g_autofree char *launcher = g_find_program_in_path(schedule_launcher(schedule));
    g_autofree char *port = schedule->transport == TRANSPORT_VERBS ? machine_verbs_port() : NULL;

    if (!launcher && !launcher_of(schedule)->is_none && schedule->suite != true) {
        return fail(problem, "%s is not on PATH: install Open MPI or load its module",
                    schedule_launcher(schedule));
    }
    if (schedule->ucx == UCX_INSTRUMENTED && !install_has_ucx()) {
        return fail(problem, "this chaos was built without the instrumented UCX; "
                             "use --ucx system, or build with `make UCX_SRC=DIR`");
    }
    if (schedule->transport == TRANSPORT_VERBS && !port && !schedule_leaves_host(schedule)) {
        return fail(problem, "the verbs transport needs an RDMA device with an active "
                             "port, and this host has none");
    }
    return true;
}

static bool add_hosts(schedule_t *schedule, problem_t *problem)
{
    spec_words_t words = {.fault = fault_find("split_hosts")};
    int hosts = schedule->pretend_hosts;

    schedule->pretend_hosts = UNSET;
    if (hosts < 2) {
        return true;
    }
    spec_set(&words, KEY_HOSTS, "%d", hosts);
    return !schedule_find(schedule, "split_hosts")
               ? schedule_add(schedule, &words, problem)
               : fail(problem, "give --pretend-hosts or the fault split_hosts, not both");
}

bool schedule_resolve(schedule_t *schedule, problem_t *problem)
{
    const fault_t *first = schedule->spec_count ? fault_at(schedule->specs[0].fault) : NULL;
    bool picks_job = !schedule->job && !schedule->argv.count;
    const job_t *job = NULL;

    if (schedule->job && schedule->argv.count) {
        return fail(problem, "give a built-in job or a program, not both");
    }
    if (!launcher_check(schedule, problem)) {
        return false;
    }
    if (picks_job) {
        text_replace(&schedule->job, first ? first->job : DEFAULT_JOB);
    }
    if (schedule->job && !(job = job_find(schedule->job, problem))) {
        return false;
    }
    if (!job) {
        /* One that is gone, as on another machine, gives way to the present one. */
        g_autofree char *given = schedule->directory;
        schedule->directory =
            given && access(given, X_OK) == 0 ? realpath(given, NULL) : getcwd(NULL, 0);
    }
    if (job && job->has_server) {
        text_replace(&schedule->server, "exec \"$" ENV_JOB "\" server");
    }
    if (schedule->pretend_hosts != UNSET && !add_hosts(schedule, problem)) {
        return false;
    }
    take_environment(schedule);
    if (schedule->transport == UNSET) {
        schedule->transport = job && job->needs_lanes       ? TRANSPORT_TCP2
                              : asks_for_tcp_only(schedule) ? TRANSPORT_TCP
                              : picks_job && first          ? (int)first->transport
                                                            : TRANSPORT_SHM;
    }
    schedule->seed = schedule->seed == UNSET ? DEFAULT_SEED : schedule->seed;
    for (size_t i = 0; i < schedule->spec_count; i++) {
        spec_complete(&schedule->specs[i], picks_job);
    }
    if (!resolve_kind(schedule, problem) || !resolve_np(schedule, job, problem) ||
        !check_recovery(schedule, problem) || !pretend_check(schedule, problem)) {
        return false;
    }
    /* In a suite, each job settles this for itself. */
    if (schedule->ucx == UNSET || schedule->ucx == UCX_AUTO) {
        schedule->ucx =
            install_has_ucx() && (schedule->suite == true || libraries_ucx_is_our_release(schedule))
                ? UCX_AUTO
                : UCX_SYSTEM;
    }
    /* Open MPI 5 gives another job only the addresses of a network. */
    if (!job && schedule->suite != true && schedule->transport == TRANSPORT_SHM &&
        machine_mpi_flavour(schedule_mpirun(schedule)) == MPI_OPEN_5 &&
        guess_meets_other_jobs(&schedule->argv, schedule->directory)) {
        settings_put(&schedule->environment, "UCX_TLS=posix,cma,self,tcp", false);
    }

    g_autofree plan_t *plan = schedule_plan(schedule, problem);
    return plan && check_machine(schedule, problem) && check_abi(schedule, problem);
}
