#include "runner/launch/resolve.h"

#include "runner/base/files.h"
#include "runner/launch/install.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_JOB "alltoall"

enum { DEFAULT_NP = 2, DEFAULT_SEED = 1 };

bool schedule_has_own_launcher(const schedule_t *schedule)
{
    return schedule->argv.count &&
           word_listed("mpirun mpiexec orterun prterun srun mpirun.openmpi "
                       "mpiexec.openmpi mpiexec.hydra mpirun.mpich mpiexec.mpich",
                       text_base_name(schedule->argv.items[0]));
}

const char *schedule_launcher(const schedule_t *schedule)
{
    if (schedule_has_own_launcher(schedule)) {
        return schedule->argv.items[0];
    }
    return schedule->launcher == LAUNCHER_SRUN ? "srun" : "mpirun";
}

static bool names_hosts(const strings_t *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        OWNED char *option = text_copy(word + strspn(word, "-"));
        option[strcspn(option, "=")] = '\0';
        if (*word == '-' &&
            word_listed("H host hosts hostfile machinefile default-hostfile rankfile rf", option)) {
            return true;
        }
    }
    return false;
}

bool schedule_leaves_host(const schedule_t *schedule)
{
    return names_hosts(&schedule->launcher_options) ||
           (schedule_has_own_launcher(schedule) && names_hosts(&schedule->argv)) ||
           strcmp(text_base_name(schedule_launcher(schedule)), "srun") == 0 ||
           getenv("SLURM_JOB_ID") || getenv("PBS_NODEFILE") || getenv("LSB_JOBID") ||
           getenv("OMPI_MCA_orte_default_hostfile");
}

/* The first rank count of each program in the line; UNSET if one has none. */
static int count_ranks_in_line(const strings_t *argv)
{
    long total = 0, current = 0;

    for (size_t i = 1; i <= argv->count; i++) {
        const char *word = argv->items[i];
        if (!word || strcmp(word, ":") == 0) {
            if (current <= 0) {
                return UNSET;
            }
            total += current > MAX_RANKS ? MAX_RANKS + 1 : current;
            current = 0;
        } else if (!current && argv->items[i + 1] &&
                   word_listed("-n -np --n --np --ntasks", word)) {
            current = strtol(argv->items[i + 1], NULL, 10);
        } else if (!current && text_starts_with(word, "--ntasks=")) {
            current = strtol(strchr(word, '=') + 1, NULL, 10);
        }
    }
    return (int)total;
}

static int allocated_tasks(void)
{
    const char *tasks = getenv("SLURM_NTASKS"), *layout = getenv("SLURM_TASKS_PER_NODE");
    long total = tasks ? strtol(tasks, NULL, 10) : 0;

    /* The layout reads 28(x8),4 */
    for (char *rest = (char *)layout; !tasks && rest && *rest; rest += *rest == ',') {
        char *start = rest;
        long count = strtol(start, &rest, 10);
        if (text_starts_with(rest, "(x")) {
            count *= strtol(rest + 2, &rest, 10);
            rest += *rest == ')';
        }
        total += count;
        if (rest == start) {
            break;
        }
    }
    return total > 0 && total <= MAX_RANKS ? (int)total : UNSET;
}

uint64_t memory_needed(int np)
{
    /* Each rank maps a part of every peer, so the cost has a square term. */
    uint64_t ranks = (uint64_t)np;
    return ranks * (12 << 20) + ranks * ranks * (64 << 10);
}

uint64_t memory_available(void)
{
    OWNED char *info = file_read("/proc/meminfo", 1 << 16, NULL);
    OWNED char *limit = file_read("/sys/fs/cgroup/memory.max", 64, NULL);
    const char *line = info ? strstr(info, "MemAvailable:") : NULL;
    uint64_t available = line ? strtoull(strchr(line, ':') + 1, NULL, 10) << 10 : UINT64_MAX;
    uint64_t allowed = limit ? strtoull(limit, NULL, 10) : 0;

    return allowed && allowed < available ? allowed : available;
}

static bool resolve_np(schedule_t *schedule, const job_t *job, problem_t *problem)
{
    if (schedule_has_own_launcher(schedule)) {
        int in_line = count_ranks_in_line(&schedule->argv);
        if (in_line > MAX_RANKS) {
            return fail(problem, "a job has at most %d ranks", MAX_RANKS);
        }
        if (in_line != UNSET && schedule->np != UNSET && in_line != schedule->np) {
            return fail(problem, "--np says %d ranks and the launcher's line says %d", schedule->np,
                        in_line);
        }
        schedule->np = in_line != UNSET ? in_line : schedule->np;
    } else if (schedule->np == UNSET) {
        int allocated = job && job->max_np ? UNSET : allocated_tasks();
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
        if (text_starts_with(*entry, "UCX_") || text_starts_with(*entry, "OMPI_MCA_")) {
            settings_put(&schedule->environment, *entry, true);
        }
    }
}

static bool check_machine(const schedule_t *schedule, problem_t *problem)
{
    OWNED char *launcher = program_find(schedule_launcher(schedule));
    OWNED char *port = schedule->transport == TRANSPORT_VERBS ? install_verbs_port() : NULL;

    if (!launcher) {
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

bool schedule_resolve(schedule_t *schedule, problem_t *problem)
{
    const fault_t *first = schedule->spec_count ? fault_at(schedule->specs[0].fault) : NULL;
    bool picks_job = !schedule->job && !schedule->argv.count;
    const job_t *job = NULL;

    if (schedule->job && schedule->argv.count) {
        return fail(problem, "give a built-in job or a program, not both");
    }
    if (picks_job) {
        text_replace(&schedule->job, first ? first->job : DEFAULT_JOB);
    }
    if (schedule->job && !(job = job_find(schedule->job, problem))) {
        return false;
    }
    if (!job && (!schedule->directory || access(schedule->directory, X_OK) != 0)) {
        free(schedule->directory);
        schedule->directory = getcwd(NULL, 0);
    }
    if (schedule->transport == UNSET) {
        schedule->transport = picks_job && first ? (int)first->transport : TRANSPORT_SHM;
    }
    if (schedule->ucx == UNSET) {
        schedule->ucx = install_has_ucx() ? UCX_INSTRUMENTED : UCX_SYSTEM;
    }
    schedule->seed = schedule->seed == UNSET ? DEFAULT_SEED : schedule->seed;
    for (size_t i = 0; i < schedule->spec_count; i++) {
        spec_complete(&schedule->specs[i], picks_job);
    }
    take_environment(schedule);
    if (!resolve_np(schedule, job, problem)) {
        return false;
    }
    OWNED plan_t *plan = schedule_plan(schedule, problem);
    return plan && check_machine(schedule, problem);
}

/* With --fiu, a fault that was not asked for waits with its defaults. */
static void add_fiu_specs(const schedule_t *schedule, plan_t *plan)
{
    for (size_t fault = 0; fault < fault_count() && plan->spec_count < MAX_SPECS; fault++) {
        spec_words_t words = {.fault = fault};
        spec_t *spec = &plan->specs[plan->spec_count];
        problem_t ignored;
        bool is_asked = false;

        for (size_t i = 0; i < schedule->spec_count; i++) {
            is_asked = is_asked || schedule->specs[i].fault == fault;
        }
        spec_complete(&words, false);
        spec_unset(&words, KEY_RANK); /* whoever arms it has chosen the rank */
        if (!is_asked && !spec_takes(fault, KEY_NAME) && spec_compile(&words, 0, spec, &ignored)) {
            spec->only_by_fiu = true;
            plan->spec_count++;
        }
    }
}

plan_t *schedule_plan(const schedule_t *schedule, problem_t *problem)
{
    plan_t *plan = zeroed(1, sizeof(*plan));

    plan->magic = PLAN_MAGIC;
    plan->seed = (uint64_t)schedule->seed;
    plan->fiu = schedule->fiu == true;
    plan->may_ease = schedule->ease != false;
    for (size_t i = 0; i < schedule->spec_count; i++) {
        spec_t *spec = &plan->specs[plan->spec_count++];
        bool compiles = spec_compile(&schedule->specs[i], schedule->np, spec, problem);
        const char *why = compiles ? install_why_unavailable(&spec->points, schedule->ucx) : NULL;
        if (why) {
            fail(problem, "unavailable: %s", why);
        }
        if (!compiles || why) {
            fail_within(problem, "%s", fault_at(schedule->specs[i].fault)->name);
            free(plan);
            return NULL;
        }
    }
    if (plan->fiu) {
        add_fiu_specs(schedule, plan);
    }
    return plan;
}
