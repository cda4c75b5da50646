#include "runner/launch/guard.h"

#include "faults/points.h"
#include "protocol/board.h"
#include "protocol/launcher.h"
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/launch/namespaces.h"
#include "runner/launch/pretend.h"
#include "runner/layout/host_dir.h"
#include "runner/layout/run_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL = 3, LIFELINE = 4, SPARE_FD = 10 };

#define OTHER_HOSTS_GRACE (5 * SECOND)

static _Noreturn void exec_launcher(const guard_task_t *task)
{
    /* Inherited from an outer job, these would make the launcher a rank. */
    static const char *const rank_variables[] = {RANK_VARIABLES, SIZE_VARIABLES,
                                                 LOCAL_SIZE_VARIABLES, ENV_REDIRECTED, ENV_SIDE};
    g_auto(GStrv) inherited = g_listenv();
    char *const *argv = task->command->argv.items;

    problem_t problem;

    if ((task->has_own_network && !namespaces_enter_network(&problem)) ||
        (task->pretends_hosts && !pretend_prepare(task->host_dir, &problem))) {
        dprintf(STDERR_FILENO, "chaos: the job needs a network of its own: %s\n", problem.text);
        _exit(127);
    }
    process_reset_signals();
    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0); /* should the command and the guard both be killed */
    for (size_t i = 0; i < G_N_ELEMENTS(rank_variables); i++) {
        unsetenv(rank_variables[i]);
    }
    for (char **name = inherited; *name; name++) {
        if (g_str_has_prefix(*name, "PMIX_SERVER_") || strcmp(*name, "PMIX_NAMESPACE") == 0) {
            unsetenv(*name);
        }
    }
    for (size_t i = 0; i < task->command->settings.count; i++) {
        putenv(task->command->settings.items[i]);
    }
    if (!task->directory || chdir(task->directory) == 0) {
        if (task->directory) {
            setenv("PWD", task->directory, 1);
        }
        execvp(argv[0], argv);
    }
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

input_t guard_input(bool is_only_launch)
{
    struct stat status;

    if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)) {
        return INPUT_NONE;
    }
    return is_only_launch ? INPUT_INHERITED : S_ISREG(status.st_mode) ? INPUT_REOPENED : INPUT_NONE;
}

static void redirect(const guard_task_t *task, int channel)
{
    g_autofree char *path = g_build_filename(task->run_dir, task->log, NULL);
    int nothing = open("/dev/null", O_RDWR);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);

    if (task->input != INPUT_INHERITED) {
        int file = task->input == INPUT_REOPENED ? open("/proc/self/fd/0", O_RDONLY) : -1;
        dup2(file < 0 ? nothing : file, STDIN_FILENO);
    }
    if (!task->keeps_output) {
        dup2(log < 0 ? nothing : log, STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    channel = fcntl(channel, F_DUPFD, SPARE_FD);
    dup3(fcntl(task->lifeline < 0 ? nothing : task->lifeline, F_DUPFD, SPARE_FD), LIFELINE,
         O_CLOEXEC);
    dup3(channel, CHANNEL, O_CLOEXEC);
    process_close_from(LIFELINE + 1);
}

/* Returns the launcher's id, or 0 once it has ended and that is reported. */
static pid_t reap(pid_t launcher)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == launcher) {
            send(CHANNEL, &status, sizeof(status), MSG_NOSIGNAL);
            launcher = 0;
        }
    }
    return launcher;
}

/* Only the watchers and the launcher can end ranks on other hosts. The watchers
 * go first, since a batch system would kill them before they had cleaned up. */
static void end_other_hosts(const guard_task_t *task, pid_t launcher)
{
    uint64_t deadline = clock_after(OTHER_HOSTS_GRACE);

    while (run_dir_others_remain(task->run_dir) && clock_now() < deadline) {
        clock_sleep(10 * MILLISECOND);
    }
    host_dir_kill_ranks(task->host_dir);
    if ((launcher = reap(launcher)) > 0) {
        kill(launcher, SIGTERM);
    }
    for (deadline = clock_after(OTHER_HOSTS_GRACE); launcher > 0 && clock_now() < deadline;) {
        clock_sleep(10 * MILLISECOND);
        launcher = reap(launcher);
    }
}

static void unlink_open_files(pid_t pid, const char *prefix)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    OWNED_STRINGS strings_t names = directory_list(folder);

    EACH (name, names) {
        g_autofree char *link = g_build_filename(folder, *name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);

        if (path && g_str_has_prefix(path, prefix)) {
            unlink(path);
        }
    }
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    process_status_t status = {.parent = pid};

    while (status.parent != ancestor) {
        if (status.parent <= 1 || !process_status(status.parent, 0, &status)) {
            return false;
        }
    }
    return true;
}

/* MPICH's daemon keeps the host's topology in a file, which it leaves behind if it is killed.
 * A shell may stand between it and the launcher. */
static void remove_topology_files(pid_t launcher)
{
    OWNED_STRINGS strings_t entries = directory_list("/proc");

    EACH (entry, entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);
        char name[32];

        if (pid > 0) {
            process_read(pid, 0, "comm", name, sizeof(name));
            if (word_listed(LAUNCHER_DAEMONS, g_strchomp(name)) && descends_from(pid, launcher)) {
                unlink_open_files(pid, "/tmp/hydra_hwloc_xmlfile_");
            }
        }
    }
}

static _Noreturn void guard_job(const guard_task_t *task, int channel)
{
    sigset_t all, children;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid(); /* out of reach of whatever signals the command's group */
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    prctl(PR_SET_NAME, "chaos-guard", 0, 0, 0);
    redirect(task, channel);

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    struct pollfd events[] = {{.fd = CHANNEL, .events = POLLIN},
                              {.fd = signalfd(-1, &children, SFD_CLOEXEC), .events = POLLIN}};
    char go;
    pid_t launcher = read(CHANNEL, &go, 1) == 1 ? fork() : -1;
    if (launcher == 0) {
        exec_launcher(task);
    }
    while (launcher >= 0 && poll(events, 2, -1) >= 0 && !events[0].revents) {
        struct signalfd_siginfo information;
        if (read(events[1].fd, &information, sizeof(information)) > 0) {
            launcher = reap(launcher);
        }
    }
    run_dir_announce_end(task->run_dir);
    if (task->leaves_host) {
        end_other_hosts(task, launcher);
    } else if (launcher > 0) {
        remove_topology_files(launcher);
    }
    process_kill_descendants();
    host_dir_remove(or_empty(task->host_dir));
    _exit(0);
}

bool guard_start(guard_t *guard, const guard_task_t *task, problem_t *problem)
{
    int ends[2];

    /* Should the guard be killed, its orphans come to us. */
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    signal(SIGCHLD, SIG_DFL);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail(problem, "cannot start the job: %s", strerror(errno));
    }
    *guard = (guard_t){.pid = fork(), .channel = ends[0]};
    if (guard->pid == 0) {
        guard_job(task, ends[1]);
    }
    close(ends[1]);
    if (guard->pid < 0) {
        close(ends[0]);
        return fail(problem, "cannot start the job: %s", strerror(errno));
    }
    return true;
}

void guard_release(const guard_t *guard)
{
    send(guard->channel, "", 1, MSG_NOSIGNAL);
}

bool guard_wait(guard_t *guard, uint64_t duration)
{
    struct pollfd event = {.fd = guard->launcher_ended ? -1 : guard->channel, .events = POLLIN};
    struct timespec time = {(time_t)(duration / SECOND), (long)(duration % SECOND)};

    if (ppoll(&event, 1, &time, NULL) > 0) {
        guard->was_lost = read(guard->channel, &guard->launcher_status, sizeof(int)) != sizeof(int);
        guard->launcher_ended = true;
    }
    return guard->launcher_ended;
}

void guard_finish(guard_t *guard, const char *run_dir, const char *host_dir)
{
    int status = 0;

    close(guard->channel);
    if (waitpid(guard->pid, &status, 0) < 0 || status != 0) {
        run_dir_announce_end(run_dir);
        host_dir_kill_ranks(or_empty(host_dir));
        process_kill_descendants();
        host_dir_remove(or_empty(host_dir));
    }
}
