#include "runner/watch/tasks.h"

#include "runner/base/files.h"
#include "runner/base/process.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { DISTANT_SECONDS = 120, LONGEST_TIMER_LIST = 1 << 16 };

bool tasks_is_service(const record_t *record, pid_t tid)
{
    for (int i = 0; i < MAX_SERVICE_THREADS; i++) {
        if (record->service_threads[i] == tid) {
            return true;
        }
    }
    return false;
}

static bool has_distant_deadline(pid_t pid, const uint64_t *futex_arguments)
{
    struct timespec deadline, now = {0};
    struct iovec ours = {&deadline, sizeof(deadline)},
                 theirs = {(void *)futex_arguments[3], sizeof(deadline)};

    if ((futex_arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
        clock_gettime(futex_arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                      &now);
    }
    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == sizeof(deadline) &&
           deadline.tv_sec > now.tv_sec + DISTANT_SECONDS;
}

static sleep_t sleep_in(long call, const uint64_t *arguments, pid_t pid)
{
    switch (call) {
    case SYS_futex:
        return arguments[3] ? (has_distant_deadline(pid, arguments) ? SLEEP_TILL_LATE : SLEEP_OTHER)
               : arguments[1] & FUTEX_PRIVATE_FLAG ? SLEEP_ON_OWN_LOCK
                                                   : SLEEP_ON_ANY_LOCK;
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
        return SLEEP_FOR_INPUT;
    case SYS_ppoll:
        return arguments[2] ? SLEEP_OTHER : SLEEP_FOR_INPUT;
#ifdef SYS_poll /* newer processors have only the forms with a mask */
    case SYS_poll:
        return (int)arguments[2] < 0 ? SLEEP_FOR_INPUT : SLEEP_OTHER;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? SLEEP_FOR_INPUT : SLEEP_OTHER;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_fsync:
    case SYS_fdatasync:
        return SLEEP_IN_IO;
    default:
        return SLEEP_OTHER;
    }
}

static sleep_t read_sleep(pid_t pid, pid_t tid)
{
    char line[256], *rest = line;
    uint64_t arguments[4] = {0};

    process_read(pid, tid, "syscall", line, sizeof(line));
    if (!line[0]) {
        /* Without ptrace rights a timed wait cannot be told from the others. */
        process_read(pid, tid, "wchan", line, sizeof(line));
        return strstr(line, "futex") ? SLEEP_ON_ANY_LOCK : SLEEP_OTHER;
    }
    if (g_str_has_prefix(line, "running")) {
        return SLEEP_NONE;
    }
    long call = strtol(line, &rest, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) {
        arguments[i] = strtoull(rest, &rest, 16);
    }
    return sleep_in(call, arguments, pid);
}

static const thread_entry_t *entry_of(const record_t *record, pid_t tid)
{
    static const thread_entry_t outside_mpi = {.is_bystander = 1};
    for (int i = 0; i < MAX_THREADS; i++) {
        if (record->threads[i].tid == tid) {
            return &record->threads[i];
        }
    }
    return &outside_mpi;
}

static task_t read_task(const thread_entry_t *live, pid_t pid, pid_t tid)
{
    task_t task = {.tid = tid, .state = 'Z', .entry = *live};
    process_status_t status;
    char schedule[96];

    if (process_status(pid, tid, &status)) {
        process_read(pid, tid, "schedstat", schedule, sizeof(schedule));
        uint64_t precise = strtoull(schedule, NULL, 10);

        task.state = status.state;
        task.cpu_time = precise ? precise : status.cpu_time;
        task.sleep = status.state == 'R' ? SLEEP_NONE : read_sleep(pid, tid);
        task.has_moved_on = live->call != task.entry.call || live->serial != task.entry.serial ||
                            live->naps != task.entry.naps;
    }
    return task;
}

tasks_t tasks_read(const record_t *record, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    OWNED_STRINGS strings_t names = directory_list(path);
    tasks_t tasks = {0};

    EACH (name, names) {
        pid_t tid = (pid_t)strtol(*name, NULL, 10);
        const thread_entry_t *entry = entry_of(record, tid);

        /* A service thread counts while a fault holds it. */
        if (entry->paused_until || !tasks_is_service(record, tid)) {
            task_t task = read_task(entry, pid, tid);

            task.is_service = tasks_is_service(record, tid);
            *PUSH(tasks) = task;
        }
    }
    return tasks;
}

bool tasks_have_timer(const record_t *record, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/timers", pid);
    g_autofree char *timers = file_read(path, LONGEST_TIMER_LIST, NULL);

    return record->head.alarm_at > clock_now() || *or_empty(timers);
}
