#include "runner/watch/detector.h"

/* For waits on something that no record shows: the launcher's fence, or a
 * network that is sending again. */
enum { PATIENCE_WITH_UNSEEN = 5 };

detector_t detector_create(uint64_t chosen_period, uint64_t now)
{
    return (detector_t){.quiet_period = chosen_period ? chosen_period : DEFAULT_QUIET_PERIOD,
                        .is_exact = chosen_period != 0,
                        .last_activity = now,
                        .last_progress = now};
}

bool detector_update(detector_t *detector, const pulse_t *pulses, size_t count, uint64_t now)
{
    size_t in_state[STATE_COUNT] = {0}, halted = 0, gone = 0;
    uint64_t activity = 0, arrivals = 0, patience = 1;
    int64_t in_flight = 0;
    bool is_delayed = false, uses_network = false;

    for (size_t i = 0; i < count; i++) {
        in_state[pulses[i].state]++;
        halted += state_is_halted(pulses[i].state);
        gone += state_is_gone(pulses[i].state);
        activity += pulses[i].activity;
        arrivals += pulses[i].arrivals;
        patience = pulses[i].patience > patience && !state_is_halted(pulses[i].state)
                       ? pulses[i].patience
                       : patience;
        in_flight += pulses[i].in_flight;
        is_delayed = is_delayed || pulses[i].is_delayed;
        uses_network = uses_network || (pulses[i].flags & RANK_USES_NETWORK);
    }
    if (activity != detector->activity || is_delayed || in_state[STATE_ABSENT] || gone == count) {
        detector->activity = activity;
        detector->last_activity = detector->last_progress = now;
    } else if (in_state[STATE_WORKING]) {
        detector->last_progress = now;
    }
    if (arrivals != detector->arrivals) {
        detector->arrivals = arrivals;
        detector->last_arrival = now;
    }
    detector->measuring = now - detector->last_activity >= detector->quiet_period / 4;

    uint64_t period = detector->quiet_period;
    if (halted == 0 && (in_state[STATE_IN_FENCE] == count ||
                        (uses_network && in_flight > 0 && !detector->is_exact))) {
        period = in_state[STATE_IN_FENCE] == count && period < DEFAULT_QUIET_PERIOD
                     ? DEFAULT_QUIET_PERIOD * PATIENCE_WITH_UNSEEN
                     : period * PATIENCE_WITH_UNSEEN;
    }
    uint64_t quiet = now - detector->last_progress;
    return in_state[STATE_UNPROVEN] == 0 && quiet >= period &&
           quiet / patience >= detector->quiet_period;
}
