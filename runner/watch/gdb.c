#include "runner/watch/gdb.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GDB_TIME_LIMIT  (15 * SECOND)
#define CORE_TIME_LIMIT (120 * SECOND)

static _Noreturn void exec_gdb(const char *gdb, const char *folder, const gdb_target_t *target)
{
    g_autofree char *output = g_strdup_printf("rank-%d.txt", target->rank);
    g_autofree char *pid = g_strdup_printf("%d", target->pid);
    g_autofree char *core = g_strdup_printf("gcore core.%d", target->rank);
    const char *fixed[] = {gdb,
                           "-nx",
                           "-batch",
                           "-p",
                           pid,
                           "-ex",
                           "set print elements 64",
                           "-ex",
                           "info threads",
                           "-ex",
                           "thread apply all backtrace",
                           "-ex",
                           "thread apply all backtrace full 24"};
    strings_t argv = {0};

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    process_reset_signals();
    unsetenv("DEBUGINFOD_URLS");
    /* From this folder, no path has to survive gdb's own parsing. */
    int file = chdir(folder) == 0 ? open(output, O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    if (file < 0) {
        _exit(126);
    }
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    process_close_from(STDERR_FILENO + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++) {
        strings_add(&argv, fixed[i]);
    }
    if (target->wants_core) {
        strings_add(&argv, "-ex");
        strings_add(&argv, core);
    }
    if (access(GDB_SCRIPT, R_OK) == 0) {
        strings_add(&argv, "-x");
        strings_add(&argv, GDB_SCRIPT);
    }
    execv(gdb, argv.items);
    _exit(127);
}

/* False if gdb had to be ended. */
static bool await(pid_t child, uint64_t deadline)
{
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (clock_now() > deadline || must_stop()) {
            kill(-child, SIGKILL);
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return false;
        }
        clock_sleep(5 * MILLISECOND);
    }
    return true;
}

static void check_output(const char *folder, int32_t rank, strings_t *notes)
{
    g_autofree char *path = g_strdup_printf("%s/rank-%d.txt", folder, rank);
    g_autofree char *output = file_read(path, 1 << 16, NULL);
    const char *note = "gdb could not attach: ptrace was refused; see `chaos doctor`";

    if (output && strstr(output, "ptrace: Operation not permitted") && !strstr(output, "\n#0 ")) {
        strings_add_once(notes, note);
    }
}

void gdb_attach(const char *directory, const gdb_target_t *targets, size_t count, strings_t *notes)
{
    g_autofree char *found = g_find_program_in_path("gdb");
    g_autofree char *gdb = found && *found != '/' ? realpath(found, NULL) : g_strdup(found);
    g_autofree char *folder = g_strdup_printf("%s/" GDB_DIR, directory);
    g_autofree pid_t *children = g_malloc0_n(count, sizeof(pid_t));
    size_t width = process_cores();
    problem_t problem;

    if (count && (!gdb || !directory_make(folder, &problem))) {
        strings_add(notes,
                    gdb ? problem.text : "gdb is not on PATH, so there are no full backtraces");
        return;
    }
    bool all_finished = true;
    for (size_t first = 0; first < count && all_finished; first += width) {
        size_t end = first + width < count ? first + width : count;
        uint64_t start = clock_now();
        for (size_t i = first; i < end; i++) {
            if ((children[i] = fork()) == 0) {
                exec_gdb(gdb, folder, &targets[i]);
            }
        }
        for (size_t i = first; i < end; i++) {
            uint64_t limit = targets[i].wants_core ? CORE_TIME_LIMIT : GDB_TIME_LIMIT;
            all_finished = children[i] > 0 && await(children[i], start + limit) && all_finished;
            check_output(folder, targets[i].rank, notes);
        }
    }
    if (!all_finished) {
        strings_add(notes, "gdb did not finish in time, and was ended");
    }
}
