#include "runner/base/process.h"

#include "runner/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void process_read(pid_t pid, pid_t thread, const char *name, char *buffer, size_t size)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, thread ? thread : pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = file < 0 ? 0 : read(file, buffer, size - 1);
    buffer[count > 0 ? count : 0] = '\0';
    if (file >= 0) {
        close(file);
    }
}

bool process_status(pid_t pid, pid_t thread, process_status_t *status)
{
    enum { PARENT = 4, USER_TIME = 14, SYSTEM_TIME = 15, START_TIME = 22 };
    char line[1024];
    uint64_t fields[START_TIME + 1] = {0};

    process_read(pid, thread, "stat", line, sizeof(line));
    char *rest = strrchr(line, ')'); /* the name before it may hold anything */
    if (!rest || strlen(rest) < 4) {
        return false;
    }
    status->state = rest[2];
    rest += 3;
    for (int field = PARENT; field <= START_TIME; field++) {
        fields[field] = strtoull(rest, &rest, 10);
    }
    status->parent = (pid_t)fields[PARENT];
    status->started = fields[START_TIME];
    status->cpu_time =
        (fields[USER_TIME] + fields[SYSTEM_TIME]) * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

bool process_maps(pid_t pid, const char *text)
{
    enum { MAX_MAPS_BYTES = 64 << 20 };
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = file_read(path, MAX_MAPS_BYTES, NULL);

    return maps && strstr(maps, text);
}

pid_t *process_children(pid_t parent, size_t *count)
{
    OWNED_STRINGS strings_t names = directory_list("/proc");
    pid_t *children = NULL;

    *count = 0;
    for (size_t i = 0; i < names.count; i++) {
        process_status_t status;
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (pid > 0 && process_status(pid, 0, &status) && status.parent == parent) {
            *APPEND(children, *count) = pid;
        }
    }
    return children;
}

/* Only direct children are signalled: their ids cannot be reused before they
 * are reaped, and their own children then become ours. */
void process_kill_descendants(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        size_t count = 0;
        g_autofree pid_t *children = reaped ? NULL : process_children(getpid(), &count);
        for (size_t i = 0; i < count; i++) {
            kill(children[i], SIGKILL);
        }
        for (size_t i = 0; i < count; i++) {
            waitpid(children[i], NULL, 0);
        }
    }
}

void process_reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < SIGRTMIN; number++) {
        signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void process_close_from(int first)
{
    OWNED_STRINGS strings_t names = directory_list("/proc/self/fd");
    for (size_t i = 0; i < names.count; i++) {
        int file = (int)strtol(names.items[i], NULL, 10);
        if (file >= first) {
            close(file);
        }
    }
}

char *process_output(char *const argv[])
{
    int ends[2], status = 1;

    if (pipe2(ends, O_CLOEXEC) != 0) {
        return NULL;
    }
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        process_reset_signals();
        alarm(10);
        execvp(argv[0], argv);
        _exit(127);
    }
    close(ends[1]);
    char *output = g_strdup(""), buffer[4096];
    for (ssize_t count; (count = read(ends[0], buffer, sizeof(buffer))) > 0;) {
        text_append(&output, "%.*s", (int)count, buffer);
    }
    close(ends[0]);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        text_replace(&output, NULL);
    }
    return output;
}

int process_exit_code(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

unsigned process_cores(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (unsigned)CPU_COUNT(&set)
                                                        : (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}
