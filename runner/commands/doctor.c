/* chaos doctor. */
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/commands/commands.h"
#include "runner/launch/machine.h"
#include "runner/launch/resolve.h"
#include "runner/layout/install.h"
#include "runner/run/session.h"
#include "runner/watch/stacks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE_JOB = 224, FILES_PER_RANK = 6 };

/* A "problem" stops chaos from working; a "warning" only limits it. */
static void note(json_t *checks, const char *name, const char *status, const char *found,
                 const char *remedy)
{
    json_t *check = add_object(checks);
    put_text(check, "name", name);
    put_text(check, "status", status);
    put_text(check, "found", found);
    put_text(check, "remedy", strcmp(status, "ok") ? remedy : NULL);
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
static bool check_mpi(json_t *checks)
{
    mpi_flavour_t flavour = machine_mpi_flavour("mpirun");
    OWNED char *version = version_of("mpirun");

    if (flavour == MPI_MISSING) {
        note(checks, "mpi", "problem", "no mpirun on PATH",
             "install Open MPI (Debian: openmpi-bin), or load its module");
    } else {
        note(checks, "mpi", flavour_is_open_mpi(flavour) ? "ok" : "warning",
             flavour == MPI_HYDRA ? "MPICH"
             : version            ? version
                                  : "mpirun gives no version",
             "faults and sweeps work with any MPI over UCX, but hangs are explained in MPI's "
             "terms only under Open MPI");
    }
    if (flavour == MPI_HYDRA && install_is_for_open_mpi()) {
        note(checks, "UCX", "warning", "not tried: the built-in jobs were built for Open MPI",
             "run your own program with --ucx system, or build chaos with MPICH's mpicc");
        return false;
    }
    return flavour != MPI_MISSING;
}

/* Only a real job shows which UCX gets loaded, and whether it works. */
static bool check_job(json_t *checks, const char *name, int ucx, int transport, const char *status,
                      const char *remedy)
{
    OWNED_SCHEDULE schedule_t schedule;
    problem_t problem;
    bool passes = false;
    const char *temporary = getenv("TMPDIR");
    OWNED char *directory =
        directory_make_unique(temporary ? temporary : "/tmp", "chaos-doctor", &problem);

    schedule_init(&schedule);
    schedule.ucx = ucx;
    schedule.transport = transport;
    schedule.np = 2;
    schedule.timeout = 60 * SECOND;
    if (!directory || !schedule_resolve(&schedule, &problem)) {
        note(checks, name, status, problem.text, remedy);
    } else {
        OWNED_JSON *result =
            session_run(&schedule, directory, &(session_options_t){.is_trial = true});
        OWNED char *found = text_format("a job passes on UCX %s", get_text(result, "ucx_version"));
        passes = verdict_of(result) == VERDICT_PASS;
        note(checks, name, passes ? "ok" : status, passes ? found : get_text(result, "explanation"),
             remedy);
    }
    if (directory) {
        directory_remove(directory);
    }
    return passes;
}

static void check_transports(json_t *checks, int ucx)
{
    OWNED char *stock = machine_stock_components("mpirun");

    bool is_instrumented =
        check_job(checks, "instrumented UCX", UCX_INSTRUMENTED, TRANSPORT_SHM, "warning",
                  "use --ucx system, or build with `make UCX_SRC=DIR`");
    note(checks, "pml/ucx points", stock ? "ok" : "warning",
         stock ? "built for this mpirun" : "not built for this mpirun",
         "they need Debian's Open MPI 4.1.4; every other point works without them");
    check_job(checks, "system UCX", UCX_SYSTEM, TRANSPORT_SHM, "warning",
              "it needs an MPI that was built with UCX 1.13 to 1.22");
    ucx = ucx == UNSET && !is_instrumented ? UCX_SYSTEM : ucx;
    check_job(checks, "shm", ucx, TRANSPORT_SHM, "problem",
              "check that MPI was built with UCX (ompi_info | grep ucx), and unset stray UCX_* "
              "and OMPI_MCA_* variables");
    check_job(checks, "tcp", ucx, TRANSPORT_TCP, "warning", "bring the loopback interface up");
    check_job(checks, "verbs", ucx, TRANSPORT_VERBS, "warning",
              "only --transport verbs needs it; Soft-RoCE (rdma link add ... type rxe) will do");
}

static void check_debugging(json_t *checks)
{
    OWNED char *version = version_of("gdb");
    OWNED_JSON *symbols = json_object();
    problem_t problem = {"cannot start a process"};
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        sleep(60);
        _exit(0);
    }
    OWNED_JSON *threads = child > 0 ? stacks_of_process(symbols, child, &problem) : NULL;
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    note(checks, "ptrace", threads ? "ok" : "warning",
         threads ? "stacks can be taken" : "ptrace is refused",
         "hangs get a verdict but no stacks; set kernel.yama.ptrace_scope to 0 or 1, or give the "
         "container SYS_PTRACE");
    note(checks, "gdb", version ? "ok" : "warning", version ? version : "no gdb on PATH",
         "install gdb for full backtraces and cores");
}

static void check_limits(json_t *checks)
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
    OWNED char *port = machine_verbs_port();
    OWNED char *memory =
        text_format("%s available: about %d ranks", text_bytes(memory_available()).text, ranks);
    OWNED char *shm = text_format("%s free in /dev/shm", text_bytes(room).text);
    OWNED char *open_files = text_format("%llu open files", (unsigned long long)files.rlim_cur);
    note(checks, "memory",
         ranks >= LARGE_JOB ? "ok"
         : ranks >= 2       ? "warning"
                            : "problem",
         memory, "use fewer ranks on this host, or more hosts");
    note(checks, "shared memory", room >= (uint64_t)LARGE_JOB * (6 << 20) ? "ok" : "warning", shm,
         "each rank needs about 6 MiB there; in a container, raise --shm-size");
    note(checks, "file limit",
         files.rlim_cur >= (rlim_t)LARGE_JOB * FILES_PER_RANK ? "ok" : "warning", open_files,
         "mpirun needs about 6 for each rank; raise `ulimit -n`");
    note(checks, "locked memory", !port || locked.rlim_cur >= 1 << 28 ? "ok" : "warning",
         locked.rlim_cur == RLIM_INFINITY ? "unlimited" : text_bytes(locked.rlim_cur).text,
         "verbs registers memory; set `ulimit -l unlimited`");
}

int command_doctor(const options_t *options)
{
    OWNED_JSON *document = json_pack("{sisb}", "format", RESULT_FORMAT, "healthy", true);
    json_t *checks = put_array(document, "checks");

    if (check_mpi(checks)) {
        check_transports(checks, options->given.ucx);
    }
    check_debugging(checks);
    check_limits(checks);
    EACH (check, checks) {
        put_bool(document, "healthy",
                 get_bool(document, "healthy") && !text_is(check, "status", "problem"));
        if (!options->json) {
            printf("%-8s %-17s %s\n", get_text(check, "status"), get_text(check, "name"),
                   get_text(check, "found"));
            if (*get_text(check, "remedy")) {
                printf("%26s remedy: %s\n", "", get_text(check, "remedy"));
            }
        }
    }
    if (options->json) {
        json_print(stdout, document);
    }
    return get_bool(document, "healthy") ? 0 : EXIT_FOUND;
}
