#include "runner/watch/quiet.h"

/* Long enough for every rank that could move to have had a core. Letting go too soon only makes a
 * delay shorter. */
#define STILL_TIME          (8 * MILLISECOND)
#define STILL_TIME_PER_RANK MILLISECOND
/* For the last message to arrive, and for a rank that was let go to wake. */
#define FLIGHT_TIME MILLISECOND

/* In MPI_Init a rank shows no activity, whether it works or waits at the launcher's fence. */
enum { PATIENCE_WITH_START = 20 };

/* A rank that has polled this often has had its core, and has looked at each of its workers. */
enum { POLLS_AS_PROOF = 512 };

/* A rank that sleeps, works or reads a clock between its polls may soon give up, and go on. Some
 * programs always wait like that, so a run has only so much time for it. */
#define SLOW_POLL            (50 * MICROSECOND)
#define PATIENCE_WITH_POLLER (250 * MILLISECOND)
#define TIME_FOR_POLLERS     (3 * SECOND)

/* One MPI_Wtime may count as three. */
enum { READS_OF_ONE_TIMER = 3 };

static bool may_give_up(const pulse_t *now, const pulse_t *before, uint64_t time)
{
    bool is_slow = now->is_between_polls && (now->polls - before->polls) * SLOW_POLL < time;
    bool has_deadline = now->clock_reads > before->clock_reads + READS_OF_ONE_TIMER;

    return (is_slow || has_deadline) && !state_is_halted(now->state) && !now->awaits_quiet;
}

static void restart(quiet_t *quiet, const pulse_t *pulses, size_t count, uint64_t now)
{
    quiet->still_since = now;
    for (size_t i = 0; i < count; i++) {
        quiet->pulses.items[i] = pulses[i];
    }
}

void quiet_update(quiet_t *quiet, const pulse_t *pulses, size_t count, uint64_t now, board_t *board)
{
    uint64_t movement = 0, signal = board->quiet, patience = 1;
    uint64_t still_for = now - quiet->still_since;
    bool is_still = true, has_holders = false, is_proven = true, has_poller = false;

    while (quiet->pulses.count < count) {
        PUSH(quiet->pulses);
    }
    for (size_t i = 0; i < count; i++) {
        bool is_halted = state_is_halted(pulses[i].state);

        movement += pulses[i].activity;
        is_still = is_still && (pulses[i].is_idle || is_halted);
        is_proven = is_proven && (is_halted || pulses[i].awaits_quiet ||
                                  pulses[i].polls - quiet->pulses.items[i].polls >= POLLS_AS_PROOF);
        has_poller = has_poller || may_give_up(&pulses[i], &quiet->pulses.items[i], still_for);
        has_holders = has_holders || pulses[i].awaits_quiet;
        patience = pulses[i].is_starting ? PATIENCE_WITH_START : patience;
    }
    if (!is_still || !has_holders || movement != quiet->movement) {
        quiet->movement = movement;
        restart(quiet, pulses, count, now);
        return;
    }
    if (has_poller && still_for < PATIENCE_WITH_POLLER &&
        quiet->waited_for_pollers < TIME_FOR_POLLERS) {
        return;
    }
    if (still_for < (is_proven && patience == 1
                         ? FLIGHT_TIME
                         : patience * (STILL_TIME + count * STILL_TIME_PER_RANK))) {
        return;
    }
    /* The one that was let go last comes first, so that it runs as far ahead as it can. */
    for (size_t i = 0; i < count; i++) {
        size_t rank = (signal % MAX_RANKS + i) % count;

        if (pulses[rank].awaits_quiet) {
            quiet->waited_for_pollers += has_poller ? still_for : 0;
            board->quiet = (signal / MAX_RANKS + 1) * MAX_RANKS + rank;
            restart(quiet, pulses, count, now);
            return;
        }
    }
}
