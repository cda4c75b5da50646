#include "runner/watch/activity.h"

#include <stdlib.h>

enum {
    POLLS_AS_EVIDENCE = 8,
    POLLS_AS_PROOF = 1024, /* Open MPI has then polled each of its workers several times */
    REPEATS_AS_EVIDENCE = 2,
    TIGHT_SHARE = 3, /* a loop is tight if one part in so many of its time is between close polls */
    NAPPER_TIGHT_SHARE = 8,
    POLLS_PER_CLOCK_READ = 64, /* with fewer, the loop is taken to watch the clock */
    WORK_PERCENT = 8,          /* of a loop's time, above which it is working */
    /* In quiet periods, for a thread that does no work and may yet be counting, or timing itself.
     */
    PATIENCE_WITH_COUNTER = 5,
    PATIENCE_WITH_CLOCK = 15
};

/* The kernel's account of processor time lags by a tick. */
#define CPU_TO_JUDGE_POLLER (20 * MILLISECOND)
/* Long enough that waiting for a preempted lock holder is not taken for work. */
#define CPU_TO_JUDGE_CALL (200 * MILLISECOND)

/* A shorter pause at a point that is polled comes again and again, and is no reason to wait. */
#define LONG_PAUSE (100 * MILLISECOND)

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

static const thread_state_t state_by_sleep[] = {
    [SLEEP_NONE] = THREAD_UNPROVEN,       [SLEEP_OTHER] = THREAD_WORKING,
    [SLEEP_IN_IO] = THREAD_WORKING,       [SLEEP_FOR_INPUT] = THREAD_AWAITS_INPUT,
    [SLEEP_ON_OWN_LOCK] = THREAD_ON_LOCK, [SLEEP_ON_ANY_LOCK] = THREAD_PASSIVE,
    [SLEEP_TILL_LATE] = THREAD_WATCHDOG};

static effort_t effort_since(effort_t now, effort_t before)
{
    return (effort_t){now.polls - before.polls,         now.tight_time - before.tight_time,
                      now.work_time - before.work_time, now.cpu_time - before.cpu_time,
                      now.naps - before.naps,           now.clock_reads - before.clock_reads};
}

static bool is_tight(effort_t effort)
{
    return effort.tight_time > 0 && effort.tight_time * TIGHT_SHARE >= effort.cpu_time;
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

static thread_state_t classify_call(thread_history_t *history, effort_t now, const task_t *task)
{
    call_t call = task->entry.call;
    char state = task->state;
    call_kind_t kind = call_kind(call);
    bool is_asleep = state == 'S';
    effort_t recent = effort_since(now, history->since_check);
    bool in_fence = kind == KIND_INIT || kind == KIND_FINALIZE || call == CALL_MPI_Comm_disconnect;

    if (recent.polls > 0) {
        history->since_check = now;
    } else if (recent.cpu_time >= CPU_TO_JUDGE_CALL || state == 'D' ||
               (is_asleep && task->sleep == SLEEP_IN_IO)) {
        history->since_quiet = now;
        return THREAD_BUSY_IN_CALL;
    }
    if (effort_since(now, history->since_quiet).polls >= POLLS_AS_EVIDENCE ||
        (is_asleep && (in_fence || kind == KIND_SLEEP))) {
        return in_fence ? THREAD_IN_FENCE : THREAD_WAITING;
    }
    thread_state_t asleep = is_asleep ? state_by_sleep[task->sleep] : THREAD_UNPROVEN;
    return asleep == THREAD_ON_LOCK || asleep == THREAD_PASSIVE ? THREAD_PASSIVE : THREAD_UNPROVEN;
}

/* A loop that sleeps may be counting its passes or waiting for a time, so it gets no doubt.
 * One that polls a window is the exception: it commonly counts only to sleep longer each time. */
static thread_state_t classify_napper(thread_history_t *history, effort_t now,
                                      const thread_entry_t *entry)
{
    effort_t total = effort_since(now, history->since_quiet);
    bool does_nothing = total.tight_time * NAPPER_TIGHT_SHARE >= total.cpu_time ||
                        total.cpu_time < CPU_TO_JUDGE_POLLER;

    bool repeats = entry->repeats >= REPEATS_AS_EVIDENCE;
    call_kind_t kind = call_kind(entry->polled_call);
    bool polls_window = kind == KIND_RMA || kind == KIND_FLUSH;

    if (!(repeats || polls_window) || total.clock_reads || !does_nothing ||
        !(entry->polled_call || entry->is_bystander)) {
        history->since_quiet = history->since_check = now;
        return THREAD_WORKING;
    }
    return total.naps == 0       ? THREAD_UNPROVEN
           : entry->is_bystander ? THREAD_HEARTBEAT
           : !total.polls        ? THREAD_UNPROVEN
           : repeats             ? THREAD_WAITING
                                 : THREAD_MAY_COUNT;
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
    return total.polls < POLLS_AS_EVIDENCE || !is_tight(total)                 ? THREAD_UNPROVEN
           : (uint64_t)total.clock_reads * POLLS_PER_CLOCK_READ >= total.polls ? THREAD_READS_CLOCK
           : repeats                                                           ? THREAD_WAITING
                                                                               : THREAD_MAY_COUNT;
}

static thread_state_t classify_thread(activity_t *activity, const task_t *task)
{
    const thread_entry_t *entry = &task->entry;

    if (task->state == 'Z') {
        return THREAD_PASSIVE;
    }

    effort_t now = {entry->polls,   entry->tight_time, entry->work_time,
                    task->cpu_time, entry->naps,       entry->clock_reads};
    thread_history_t *history = history_of(activity, task->tid, now);

    if (entry->call != CALL_nothing && entry->call != entry->polled_call) {
        return classify_call(history, now, task);
    }
    if (entry->is_napping ||
        (entry->naps != history->since_quiet.naps && (task->state == 'R' || entry->call))) {
        return classify_napper(history, now, entry);
    }
    /* If it has moved on, the sleep may have been inside a poll. */
    if (task->state != 'R' && entry->call == CALL_nothing && !task->has_moved_on) {
        history->since_quiet = history->since_check = now;
        return state_by_sleep[task->sleep];
    }
    return classify_poller(history, now, entry);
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

void activity_classify(activity_t *activity, uint32_t rank_flags, const tasks_t *tasks,
                       pulse_t *pulse)
{
    unsigned seen = rank_flags & RANK_THREAD_OVERFLOW ? 1U << THREAD_UNPROVEN : 0,
             seen_of_bystanders = 0;
    bool is_stalled = false, blocks_in_mpi = false, may_move = false;

    pulse->naps = false;
    EACH (task, *tasks) {
        const thread_entry_t *entry = &task->entry;
        uint64_t paused_until = entry->paused_until;

        if (paused_until == FOREVER) {
            is_stalled = true;
        } else if (paused_until && (!point_is_polled(entry->paused_point) ||
                                    paused_until > clock_after(LONG_PAUSE))) {
            seen |= 1U << THREAD_UNPROVEN;
        } else if (!task->is_service) {
            thread_state_t state = classify_thread(activity, task);

            /* Only with no launcher are sockets likely to lead to the job's own processes. */
            state = state == THREAD_AWAITS_INPUT && !(rank_flags & RANK_IS_BARE) ? THREAD_WORKING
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
    seen |= blocks_in_mpi && (rank_flags & RANK_ONE_MPI_THREAD) ? 0 : seen_of_bystanders;
    pulse->state = combine(seen, is_stalled);
    pulse->is_stuck =
        !may_move && (pulse->state == STATE_WAITING || pulse->state == STATE_IN_FENCE);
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
