#include "runner/watch/activity.h"

#include "runner/base/files.h"
#include "runner/base/process.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    POLLS_AS_EVIDENCE = 8,
    POLLS_AS_PROOF = 1024, /* Open MPI has then polled each of its workers several times */
    REPEATS_AS_EVIDENCE = 2,
    DISTANT_SECONDS = 120,
    WORK_PERCENT = 8, /* of a loop's time, above which it is working */
    /* In quiet periods, for a thread that does no work and may yet be counting, or timing itself.
     */
    PATIENCE_WITH_COUNTER = 5,
    PATIENCE_WITH_CLOCK = 15
};

/* The kernel's account of processor time lags by a tick. */
#define CPU_TO_JUDGE_POLLER (20 * MILLISECOND)
/* Long enough that waiting for a preempted lock holder is not taken for work. */
#define CPU_TO_JUDGE_CALL (200 * MILLISECOND)

typedef enum {
    THREAD_UNPROVEN,
    THREAD_WORKING,
    THREAD_WAITING,
    THREAD_IN_FENCE,
    THREAD_BUSY_IN_CALL, /* runs inside MPI, and does not poll */
    THREAD_ON_LOCK,      /* only another thread of this process can wake it */
    THREAD_PASSIVE,
    THREAD_MAY_COUNT,    /* polls and does no work, in a state that changes */
    THREAD_READS_CLOCK,  /* the same, and looks at the time */
    THREAD_AWAITS_INPUT, /* sleeps on descriptors, with no time limit */
    THREAD_HEARTBEAT,    /* has never used MPI, and wakes only to sleep again */
    THREAD_WATCHDOG      /* waits for a signal from another thread, with a distant deadline */
} thread_state_t;

bool activity_is_service_thread(const record_t *record, pid_t tid)
{
    for (int i = 0; i < MAX_SERVICE_THREADS; i++) {
        if (record->service_threads[i] == tid) {
            return true;
        }
    }
    return false;
}

static bool awaits_input(long call, const uint64_t *arguments)
{
    return call == SYS_recvfrom || call == SYS_recvmsg || call == SYS_accept ||
           call == SYS_accept4 || (call == SYS_poll && (int)arguments[2] < 0) ||
           (call == SYS_ppoll && !arguments[2]) ||
           ((call == SYS_epoll_wait || call == SYS_epoll_pwait) && (int)arguments[3] < 0);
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

static thread_state_t classify_sleep(pid_t pid, pid_t tid)
{
    char line[256], *rest = line;
    uint64_t arguments[4] = {0};

    process_read(pid, tid, "syscall", line, sizeof(line));
    if (!line[0]) {
        /* Without ptrace rights a timed wait cannot be told from the others. */
        process_read(pid, tid, "wchan", line, sizeof(line));
        return strstr(line, "futex") ? THREAD_PASSIVE : THREAD_WORKING;
    }
    if (g_str_has_prefix(line, "running")) {
        return THREAD_UNPROVEN;
    }
    long number = strtol(line, &rest, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) {
        arguments[i] = strtoull(rest, &rest, 16);
    }
    if (number != SYS_futex) {
        return awaits_input(number, arguments) ? THREAD_AWAITS_INPUT : THREAD_WORKING;
    }
    if (arguments[3] != 0) {
        return has_distant_deadline(pid, arguments) ? THREAD_WATCHDOG : THREAD_WORKING;
    }
    return arguments[1] & FUTEX_PRIVATE_FLAG ? THREAD_ON_LOCK : THREAD_PASSIVE;
}

/* Reading, writing or waiting for a child, which ends whatever the other ranks do. */
static bool is_doing_io(pid_t pid, pid_t tid)
{
    static const long calls[] = {SYS_wait4,  SYS_waitid,  SYS_pread64, SYS_pwrite64,
                                 SYS_preadv, SYS_pwritev, SYS_fsync,   SYS_fdatasync};
    char line[64];

    process_read(pid, tid, "syscall", line, sizeof(line));
    for (size_t i = 0; g_ascii_isdigit(*line) && i < G_N_ELEMENTS(calls); i++) {
        if (strtol(line, NULL, 10) == calls[i]) {
            return true;
        }
    }
    return false;
}

static effort_t effort_since(effort_t now, effort_t before)
{
    return (effort_t){now.polls - before.polls,         now.tight_time - before.tight_time,
                      now.work_time - before.work_time, now.cpu_time - before.cpu_time,
                      now.naps - before.naps,           now.clock_reads - before.clock_reads};
}

static bool is_tight(effort_t effort)
{
    return effort.tight_time > 0 && effort.tight_time * 3 >= effort.cpu_time;
}

static thread_history_t *history_of(activity_t *activity, pid_t tid, effort_t now)
{
    for (size_t i = 0; i < activity->count; i++) {
        if (activity->threads[i].tid == tid) {
            return &activity->threads[i];
        }
    }
    thread_history_t *history = APPEND(activity->threads, activity->count);
    *history = (thread_history_t){tid, now, now};
    return history;
}

static thread_state_t classify_call(thread_history_t *history, effort_t now, call_t call, pid_t pid,
                                    char state)
{
    call_kind_t kind = call_kind(call);
    bool is_asleep = state == 'S';
    effort_t recent = effort_since(now, history->since_check);
    bool in_fence = kind == KIND_INIT || kind == KIND_FINALIZE || call == CALL_MPI_Comm_disconnect;

    if (recent.polls > 0) {
        history->since_check = now;
    } else if (recent.cpu_time >= CPU_TO_JUDGE_CALL || state == 'D' ||
               (is_asleep && is_doing_io(pid, history->tid))) {
        history->since_quiet = now;
        return THREAD_BUSY_IN_CALL;
    }
    if (effort_since(now, history->since_quiet).polls >= POLLS_AS_EVIDENCE ||
        (is_asleep && (in_fence || kind == KIND_SLEEP))) {
        return in_fence ? THREAD_IN_FENCE : THREAD_WAITING;
    }
    thread_state_t asleep = is_asleep ? classify_sleep(pid, history->tid) : THREAD_UNPROVEN;
    return asleep == THREAD_ON_LOCK || asleep == THREAD_PASSIVE ? THREAD_PASSIVE : THREAD_UNPROVEN;
}

/* A loop that sleeps may be counting its passes or waiting for a time, so it gets no doubt. */
static thread_state_t classify_napper(thread_history_t *history, effort_t now,
                                      const thread_entry_t *entry)
{
    effort_t total = effort_since(now, history->since_quiet);
    bool does_nothing =
        total.tight_time * 8 >= total.cpu_time || total.cpu_time < CPU_TO_JUDGE_POLLER;

    if (entry->repeats < REPEATS_AS_EVIDENCE || total.clock_reads || !does_nothing ||
        !(entry->polled_call || entry->is_bystander)) {
        history->since_quiet = history->since_check = now;
        return THREAD_WORKING;
    }
    return total.naps == 0       ? THREAD_UNPROVEN
           : entry->is_bystander ? THREAD_HEARTBEAT
           : total.polls         ? THREAD_WAITING
                                 : THREAD_UNPROVEN;
}

static thread_state_t classify_poller(thread_history_t *history, effort_t now,
                                      const thread_entry_t *entry)
{
    effort_t recent = effort_since(now, history->since_check);
    bool repeats = entry->repeats >= REPEATS_AS_EVIDENCE;

    if (recent.cpu_time >= CPU_TO_JUDGE_POLLER) {
        history->since_check = now;
        if (!is_tight(recent) ||
            (!repeats && recent.work_time * 100 > recent.cpu_time * WORK_PERCENT)) {
            history->since_quiet = now;
            return THREAD_WORKING;
        }
    }

    effort_t total = effort_since(now, history->since_quiet);
    return total.polls < POLLS_AS_EVIDENCE || !is_tight(total) ? THREAD_UNPROVEN
           : total.clock_reads * 64ULL >= total.polls          ? THREAD_READS_CLOCK
           : repeats                                           ? THREAD_WAITING
                                                               : THREAD_MAY_COUNT;
}

static thread_state_t classify_thread(activity_t *activity, const thread_entry_t *live, pid_t pid,
                                      pid_t tid)
{
    process_status_t status;
    thread_entry_t entry = *live;
    char schedule[96];

    if (!process_status(pid, tid, &status) || status.state == 'Z') {
        return THREAD_PASSIVE;
    }
    process_read(pid, tid, "schedstat", schedule, sizeof(schedule));
    uint64_t precise = strtoull(schedule, NULL, 10);
    effort_t now = {entry.polls,     entry.tight_time,
                    entry.work_time, precise ? precise : status.cpu_time,
                    entry.naps,      entry.clock_reads};
    thread_history_t *history = history_of(activity, tid, now);

    if (entry.call != CALL_nothing && entry.call != entry.polled_call) {
        return classify_call(history, now, entry.call, pid, status.state);
    }
    if (entry.is_napping ||
        (entry.naps != history->since_quiet.naps && (status.state == 'R' || entry.call))) {
        return classify_napper(history, now, &entry);
    }
    if (status.state != 'R' && entry.call == CALL_nothing) {
        thread_state_t asleep = classify_sleep(pid, tid);
        /* Unless it has moved on since: the sleep may have been inside a poll. */
        if (live->call == CALL_nothing && live->serial == entry.serial &&
            live->naps == entry.naps) {
            history->since_quiet = history->since_check = now;
            return asleep;
        }
    }
    return classify_poller(history, now, &entry);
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

static rank_state_t combine(unsigned seen, bool is_stalled)
{
    if (seen & 1U << THREAD_WORKING) {
        return STATE_WORKING;
    }
    if (is_stalled) {
        return STATE_STALLED; /* others may spin on a lock that it holds */
    }
    if (seen & 1U << THREAD_BUSY_IN_CALL) {
        return STATE_WORKING;
    }
    return seen & 1U << THREAD_UNPROVEN ? STATE_UNPROVEN
           : seen & (1U << THREAD_WAITING | 1U << THREAD_MAY_COUNT | 1U << THREAD_READS_CLOCK |
                     1U << THREAD_AWAITS_INPUT)
               ? STATE_WAITING
           : seen & 1U << THREAD_IN_FENCE  ? STATE_IN_FENCE
           : seen & 1U << THREAD_HEARTBEAT ? STATE_WORKING
           : seen & 1U << THREAD_ON_LOCK   ? STATE_BLOCKED
                                           : STATE_UNPROVEN;
}

/* A signal may yet wake a thread that waits on a semaphore. */
static bool has_timer(const record_t *record, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/timers", pid);
    g_autofree char *timers = file_read(path, 1 << 16, NULL);

    return record->head.alarm_at > clock_now() || *or_empty(timers);
}

static bool is_long_blocked(const activity_t *activity, const thread_entry_t *entry)
{
    for (size_t i = 0; i < activity->count; i++) {
        if (activity->threads[i].tid == entry->tid) {
            return entry->call && entry->call != entry->polled_call &&
                   entry->polls - activity->threads[i].since_quiet.polls >= POLLS_AS_PROOF;
        }
    }
    return false;
}

void activity_classify(activity_t *activity, const record_t *record, pulse_t *pulse)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pulse->pid);
    OWNED_STRINGS strings_t tasks = directory_list(path);
    unsigned seen = record->head.flags & RANK_THREAD_OVERFLOW ? 1U << THREAD_UNPROVEN : 0,
             seen_of_bystanders = 0;
    bool is_stalled = false, blocks_in_mpi = false, may_move = false;

    pulse->naps = false;
    EACH (task, tasks) {
        pid_t tid = (pid_t)strtol(*task, NULL, 10);
        const thread_entry_t *entry = entry_of(record, tid);
        uint64_t paused_until = entry->paused_until;

        if (paused_until == FOREVER) {
            is_stalled = true;
        } else if (paused_until && (!point_is_polled(entry->paused_point) ||
                                    paused_until > clock_after(100 * MILLISECOND))) {
            seen |= 1U << THREAD_UNPROVEN;
        } else if (!activity_is_service_thread(record, tid)) {
            thread_state_t state = classify_thread(activity, entry, pulse->pid, tid);

            /* Only with no launcher are sockets likely to lead to the job's own processes. */
            state = state == THREAD_AWAITS_INPUT && !(record->head.flags & RANK_IS_BARE)
                        ? THREAD_WORKING
                        : state;
            state = state != THREAD_WATCHDOG ? state
                    : entry->is_bystander    ? THREAD_HEARTBEAT
                                             : THREAD_WORKING;
            may_move = may_move || (state != THREAD_ON_LOCK && state != THREAD_PASSIVE &&
                                    !is_long_blocked(activity, entry));
            *(entry->is_bystander ? &seen_of_bystanders : &seen) |= 1U << state;
            pulse->naps = pulse->naps || (entry->naps && entry->polled_call);
            blocks_in_mpi =
                blocks_in_mpi || ((state == THREAD_WAITING || state == THREAD_IN_FENCE) &&
                                  call_is_mpi(entry->call) && entry->call != entry->polled_call);
        }
    }
    /* Below MPI_THREAD_MULTIPLE, no other thread may make the call that would end a blocking one.
     */
    seen |= blocks_in_mpi && (record->head.flags & RANK_ONE_MPI_THREAD) ? 0 : seen_of_bystanders;
    pulse->state = combine(seen, is_stalled);
    pulse->is_stuck =
        !may_move && (pulse->state == STATE_WAITING || pulse->state == STATE_IN_FENCE);
    if (pulse->state == STATE_BLOCKED && has_timer(record, pulse->pid)) {
        pulse->state = STATE_WORKING;
    }
    pulse->patience =
        seen & 1U << THREAD_READS_CLOCK ? PATIENCE_WITH_CLOCK
        : seen & (1U << THREAD_MAY_COUNT | 1U << THREAD_HEARTBEAT | 1U << THREAD_AWAITS_INPUT)
            ? PATIENCE_WITH_COUNTER
            : 1;
}

void activity_forget(activity_t *activity)
{
    free(activity->threads);
    *activity = (activity_t){0};
}
