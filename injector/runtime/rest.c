#include "injector/runtime/rest.h"

#include "injector/runtime/quiet.h"
#include "injector/runtime/thread.h"

#include <signal.h>
#include <unistd.h>

/* Shorter delays end well inside any quiet period. */
#define NOTICEABLE_DELAY (50 * MILLISECOND)
/* The kernel's timer slack would swamp a shorter sleep. */
#define SHORTEST_SLEEP (60 * MICROSECOND)
#define SIGNAL_POLL    (100 * MICROSECOND)

void rest_briefly(uint64_t duration)
{
    clock_sleep(duration);
}

void rest_announce_delay(uint64_t duration)
{
    uint64_t *announced = &record->head.delayed_until, until = clock_after(duration);
    uint64_t known = __atomic_load_n(announced, __ATOMIC_RELAXED);

    while (duration >= NOTICEABLE_DELAY && duration != FOREVER && until > known &&
           !__atomic_compare_exchange_n(announced, &known, until, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
}

/* What may end a rest early. */
typedef struct {
    const _Atomic uint64_t *signal; /* once it reaches `wanted` */
    uint64_t wanted, quiet_ticket;
} release_t;

static bool is_released(const release_t *release)
{
    return (release->signal && *release->signal >= release->wanted) ||
           (release->quiet_ticket && quiet_has_come(release->quiet_ticket));
}

static void rest_until(uint64_t deadline, uint32_t index, point_t point, release_t release,
                       refresh_t *refresh)
{
    thread_entry_t *entry = thread_self()->entry;
    uint64_t now = clock_now();

    if (deadline > now + NOTICEABLE_DELAY && refresh) {
        refresh();
    }
    entry->paused_point = (uint16_t)point;
    entry->paused_spec = (uint16_t)index;
    entry->paused_until = deadline;
    while (now < deadline && !is_released(&release)) {
        uint64_t step = release.signal || release.quiet_ticket ? SIGNAL_POLL : SECOND;
        if (deadline - now >= SHORTEST_SLEEP) {
            clock_sleep(deadline - now < step ? deadline - now : step);
        }
        now = clock_now();
    }
    entry->paused_until = 0;
}

void rest_pause(const spec_t *spec, uint32_t index, point_t point, refresh_t *refresh)
{
    const _Atomic uint64_t *signal = NULL;
    uint64_t wanted = spec->until_hit;

    if (!point_set_is_empty(&spec->until_points)) {
        signal = &board->reached[index];
        wanted = wanted == UNTIL_NEXT_HIT ? *signal + 1 : wanted;
    }
    uint64_t duration = spec->until_quiet ? quiet_limit(spec->duration) : spec->duration;
    uint64_t ticket = spec->until_quiet ? quiet_await(duration) : 0;

    rest_until(clock_after(duration), index, point, (release_t){signal, wanted, ticket}, refresh);
    if (ticket && !quiet_has_come(ticket)) {
        quiet_note_miss();
    }
    /* Pauses in an idle loop would otherwise hide every hang. */
    if (!point_is_polled(point) && spec->duration >= NOTICEABLE_DELAY) {
        thread_note_activity();
    }
}

/* A timer's SIGCONT comes also to a process that is stopped. It repeats, should the first be early.
 */
void rest_freeze(uint64_t duration, refresh_t *refresh)
{
    struct itimerspec times = {{0, (long)NOTICEABLE_DELAY},
                               {(time_t)(duration / SECOND), (long)(duration % SECOND)}};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    timer_t timer;
    bool thaws = duration != FOREVER && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;

    if (refresh) {
        refresh();
    }
    if (thaws) {
        rest_announce_delay(duration);
        timer_settime(timer, 0, &times, NULL);
    }
    rank_set_flag(RANK_FROZEN);
    kill(getpid(), SIGSTOP);
    atomic_fetch_and(&record->head.flags, ~(uint32_t)RANK_FROZEN);
    if (thaws) {
        timer_delete(timer);
    }
}

void rest_ask_stall(int32_t peer, uint32_t index)
{
    uint32_t serial = (board->stall_asked[peer] >> STALL_SPEC_BITS) + 1;
    uint32_t request = serial << STALL_SPEC_BITS | index;
    uint64_t deadline = clock_after(SECOND);

    board->stall_asked[peer] = request;
    /* On another host the request must arrive before the operation does. A
     * peer that is computing does not answer, hence the deadline. */
    while (!board->on_this_host[peer] && board->stall_seen[peer] < request &&
           clock_now() < deadline) {
        thread_note_activity();
        clock_sleep(SIGNAL_POLL);
    }
}

void rest_obey_stall(const plan_t *plan, point_t point, refresh_t *refresh)
{
    static _Atomic uint64_t stalled_until;
    uint32_t request = board->stall_asked[rank_self];
    uint32_t index = request & ((1U << STALL_SPEC_BITS) - 1);

    if (request != board->stall_seen[rank_self]) {
        if (index < plan->spec_count &&
            fault_at(plan->specs[index].fault)->action == ACTION_STALL_PEER) {
            stalled_until = clock_after(plan->specs[index].duration);
        }
        board->stall_seen[rank_self] = request;
    }
    uint64_t deadline = stalled_until;
    if (deadline) {
        rest_until(deadline, index, point, (release_t){0}, refresh);
        atomic_compare_exchange_strong(&stalled_until, &deadline, 0);
        thread_note_activity();
    }
}

void rest_while_parked(void)
{
    thread_entry_t *entry = thread_self()->entry;
    entry->parked = 1;
    while (board->attention == ATTENTION_PARK && rank_watcher_lives()) {
        clock_sleep(50 * MILLISECOND);
    }
    entry->parked = 0;
}

void rest_until_dismissed(uint64_t at_most)
{
    uint64_t deadline = clock_after(at_most);
    while (!board->exit_allowed && rank_watcher_lives() && clock_now() < deadline) {
        clock_sleep(at_most == FOREVER ? 50 * MILLISECOND : 2 * MILLISECOND);
    }
}
