/* chaos doctor. */
#include "arch/arch.h"
#include "protocol/board.h"
#include "protocol/watching.h"
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/commands/commands.h"
#include "runner/launch/machine.h"
#include "runner/launch/resolve.h"
#include "runner/layout/install.h"
#include "runner/run/executor.h"
#include "runner/watch/stacks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE_JOB = 224, FILES_PER_RANK = 6 };

typedef struct {
    char *name, *status, *found, *remedy;
} check_t;

typedef struct {
    bool healthy;
    LIST_OF(check_t) checks;
} health_t;

#define SELF check_t
static const schema_t check_schema =
    SCHEMA(VALUE(name, 0), VALUE(status, 0), VALUE(found, 0), VALUE(remedy, NULLABLE));
#undef SELF

#define SELF health_t
static const schema_t health_schema = SCHEMA(VALUE(healthy, 0), STRUCTS(checks, check_schema, 0));
#undef SELF

/* A "problem" stops chaos from working; a "warning" only limits it. */
static void note(health_t *health, const char *name, const char *status, const char *found,
                 const char *remedy)
{
    *PUSH(health->checks) = (check_t){g_strdup(name), g_strdup(status), g_strdup(found),
                                      g_strdup(strcmp(status, "ok") ? remedy : "")};
    health->healthy = health->healthy && strcmp(status, "problem") != 0;
}

static char *version_of(char *program)
{
    char *output = process_output((char *[]){program, "--version", NULL});
    if (output) {
        output[strcspn(output, "\n")] = '\0';
    }
    return output;
}

/* Returns whether a built-in job can be tried on it. */
static bool check_mpi(health_t *health)
{
    mpi_flavour_t flavour = machine_mpi_flavour("mpirun");
    g_autofree char *version = version_of("mpirun");

    if (flavour == MPI_MISSING) {
        note(health, "mpi", "problem", "no mpirun on PATH",
             "install Open MPI (Debian: openmpi-bin), or load its module");
    } else {
        note(health, "mpi", flavour == MPI_OTHER ? "warning" : "ok",
             flavour == MPI_HYDRA ? "MPICH"
             : version            ? version
                                  : "mpirun gives no version",
             "faults and sweeps work with any MPI over UCX, but hangs are explained in MPI's "
             "terms only under Open MPI and MPICH");
    }
    if (flavour != MPI_MISSING && !install_has_jobs(flavour == MPI_HYDRA)) {
        note(health, "UCX", "warning", "not tried: the built-in jobs were not built for this MPI",
             "run your own program, or run `make jobs` with this MPI's mpicc on PATH");
        return false;
    }
    return flavour != MPI_MISSING;
}

/* Only a real job shows which UCX gets loaded, and whether it works. */
static bool check_job(health_t *health, const char *name, int ucx, int transport,
                      const char *status, const char *remedy)
{
    OWNED_SCHEDULE schedule_t schedule;
    problem_t problem;
    bool passes = false;
    g_autofree char *directory = directory_make_unique(g_get_tmp_dir(), "chaos-doctor", &problem);

    schedule_init(&schedule);
    schedule.ucx = ucx;
    schedule.transport = transport;
    schedule.np = 2;
    schedule.timeout = 60 * SECOND;
    if (!directory || !schedule_resolve(&schedule, &problem)) {
        note(health, name, status, problem.text, remedy);
    } else {
        executor_t executor = executor_create(&(session_options_t){0}, directory);
        g_autoptr(result_t) result = executor_try(&executor, &schedule);
        g_autofree char *found = g_strdup_printf("a job passes on UCX %s", result->ucx_version);

        passes = result->verdict == VERDICT_PASS;
        note(health, name, passes ? "ok" : status, passes ? found : result->explanation, remedy);
    }
    if (directory) {
        directory_remove(directory);
    }
    return passes;
}

static void check_transports(health_t *health, int ucx)
{
    g_autofree char *stock = machine_stock_components("mpirun");

    bool is_instrumented =
        check_job(health, "instrumented UCX", UCX_INSTRUMENTED, TRANSPORT_SHM, "warning",
                  "use --ucx system, or build with `make UCX_SRC=DIR`");
    note(health, "pml/ucx points", stock ? "ok" : "warning",
         stock ? "built for this mpirun" : "not built for this mpirun",
         "they need Debian's Open MPI 4.1.4; every other point works without them");
    check_job(health, "system UCX", UCX_SYSTEM, TRANSPORT_SHM, "warning",
              "it needs an MPI that was built with UCX 1.13 to 1.22");
    ucx = ucx == UNSET && !is_instrumented ? UCX_SYSTEM : ucx;
    check_job(health, "shm", ucx, TRANSPORT_SHM, "problem",
              "check that MPI was built with UCX (ompi_info | grep ucx), and unset stray UCX_* "
              "and OMPI_MCA_* variables");
    check_job(health, "tcp", ucx, TRANSPORT_TCP, "warning", "bring the loopback interface up");
    check_job(health, "verbs", ucx, TRANSPORT_VERBS, "warning",
              "only --transport verbs needs it; Soft-RoCE (rdma link add ... type rxe) will do");
}

static void check_debugging(health_t *health)
{
    g_autofree char *version = version_of("gdb");
    rank_stacks_t stacks = {0};
    bool has_stacks = false;
    problem_t problem = {"cannot start a process"};
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        sleep(60);
        _exit(0);
    }
    if (child > 0) {
        tracee_t *tracee = tracee_open(child);

        has_stacks = tracee_take_threads(tracee, &stacks, &problem);
        tracee_close(tracee);
        schema_clear(&rank_stacks_schema, &stacks);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    note(health, "ptrace", has_stacks ? "ok" : "warning",
         has_stacks ? "stacks can be taken" : "ptrace is refused",
         "hangs get a verdict but no stacks; set kernel.yama.ptrace_scope to 0 or 1, or give the "
         "container SYS_PTRACE");
    note(health, "gdb", version ? "ok" : "warning", version ? version : "no gdb on PATH",
         "install gdb for full backtraces and cores");
}

static void check_watching(health_t *health)
{
    int key = arch_has_traps ? pkey_alloc(0, 0) : -1;
    bool diverts = arch_has_traps && system_calls_can_be_diverted();
    bool has_keys = key >= 0 && pkey_free(key) == 0 && diverts;
    bool has_pages = diverts && pages_may_close();

    note(health, "watching memory", has_keys || has_pages ? "ok" : "warning",
         has_keys ? "by protection keys"
         : has_pages
             ? "by closing pages, as there are no protection keys; that sees less of threads"
         : arch_has_traps && watchpoints_exist()
             ? "only by watchpoints, which see the ends of pending buffers and no window"
             : "only frees are seen",
         "loads and stores need x86-64 and Linux 5.14; with XPMEM or KNEM, also protection keys");
}

static void check_limits(health_t *health)
{
    struct rlimit files, locked;
    struct statvfs shared = {0};
    int ranks = 0;

    while (ranks < MAX_RANKS && memory_needed(ranks + 1) <= memory_available()) {
        ranks++;
    }
    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    statvfs("/dev/shm", &shared);

    uint64_t room = (uint64_t)shared.f_bavail * shared.f_frsize;
    g_autofree char *port = machine_verbs_port();
    g_autofree char *memory =
        g_strdup_printf("%s available: about %d ranks", text_bytes(memory_available()).text, ranks);
    g_autofree char *shm = g_strdup_printf("%s free in /dev/shm", text_bytes(room).text);
    g_autofree char *open_files =
        g_strdup_printf("%llu open files", (unsigned long long)files.rlim_cur);
    note(health, "memory",
         ranks >= LARGE_JOB ? "ok"
         : ranks >= 2       ? "warning"
                            : "problem",
         memory, "use fewer ranks on this host, or more hosts");
    note(health, "shared memory", room >= (uint64_t)LARGE_JOB * (6 << 20) ? "ok" : "warning", shm,
         "each rank needs about 6 MiB there; in a container, raise --shm-size");
    note(health, "file limit",
         files.rlim_cur >= (rlim_t)LARGE_JOB * FILES_PER_RANK ? "ok" : "warning", open_files,
         "mpirun needs about 6 for each rank; raise `ulimit -n`");
    note(health, "locked memory", !port || locked.rlim_cur >= 1 << 28 ? "ok" : "warning",
         locked.rlim_cur == RLIM_INFINITY ? "unlimited" : text_bytes(locked.rlim_cur).text,
         "verbs registers memory; set `ulimit -l unlimited`");
}

int command_doctor(const options_t *options)
{
    health_t health = {.healthy = true};

    if (check_mpi(&health)) {
        check_transports(&health, options->given.ucx);
    }
    check_debugging(&health);
    check_watching(&health);
    check_limits(&health);
    if (options->json) {
        schema_print(stdout, &health_schema, &health);
    }
    for (size_t i = 0; i < health.checks.count && !options->json; i++) {
        const check_t *check = &health.checks.items[i];

        printf("%-8s %-17s %s\n", check->status, check->name, check->found);
        if (*check->remedy) {
            printf("%26s remedy: %s\n", "", check->remedy);
        }
    }

    int code = health.healthy ? 0 : EXIT_FOUND;
    schema_clear(&health_schema, &health);
    return code;
}
