#include "runner/watch/quiet.h"

/* Long enough for every rank that could move to have had a core. Letting go too soon only makes a
 * delay shorter. */
#define STILL_TIME          (8 * MILLISECOND)
#define STILL_TIME_PER_RANK MILLISECOND

/* In MPI_Init a rank shows no activity, whether it works or waits at the launcher's fence. */
enum { PATIENCE_WITH_START = 20 };

void quiet_update(quiet_t *quiet, const pulse_t *pulses, size_t count, uint64_t now, board_t *board)
{
    uint64_t movement = 0, signal = board->quiet, patience = 1;
    bool is_still = true;

    quiet->has_holders = false;
    for (size_t i = 0; i < count; i++) {
        movement += pulses[i].activity;
        is_still = is_still && (pulses[i].is_idle || state_is_halted(pulses[i].state));
        quiet->has_holders = quiet->has_holders || pulses[i].awaits_quiet;
        patience = pulses[i].is_starting ? PATIENCE_WITH_START : patience;
    }
    if (!is_still || !quiet->has_holders || movement != quiet->movement) {
        quiet->movement = movement;
        quiet->still_since = now;
    }
    if (now - quiet->still_since < patience * (STILL_TIME + count * STILL_TIME_PER_RANK)) {
        return;
    }
    /* The one that was let go last comes first, so that it runs as far ahead as it can. */
    for (size_t i = 0; i < count; i++) {
        size_t rank = (signal % MAX_RANKS + i) % count;

        if (pulses[rank].awaits_quiet) {
            board->quiet = (signal / MAX_RANKS + 1) * MAX_RANKS + rank;
            quiet->still_since = now;
            return;
        }
    }
}
