#include "runner/watch/detector.h"

/* For waits on something that no record shows: the launcher's fence, or a
 * network that is sending again. */
enum { PATIENCE_WITH_UNSEEN = 5 };

/* Longer than any injected delay that is not announced. */
#define PROOF_PERIOD (60 * MILLISECOND)

detector_t detector_create(uint64_t chosen_period, uint64_t now)
{
    return (detector_t){.quiet_period = chosen_period ? chosen_period : DEFAULT_QUIET_PERIOD,
                        .is_exact = chosen_period != 0,
                        .last_activity = now,
                        .last_progress = now};
}

/* A server that waits for its next client, or a job for one that we do not see, is not hung. */
static bool may_be_joined(const detector_t *detector, const pulse_t *pulses, size_t count)
{
    bool has_client = false, meets_other = false;

    for (size_t i = 0; i < count; i++) {
        has_client =
            has_client || !(pulses[i].flags & RANK_SERVES || state_is_gone(pulses[i].state));
        meets_other = meets_other || pulses[i].flags & RANK_MEETS_OTHER_JOB;
    }
    return !has_client || (meets_other && detector->is_in_suite);
}

/* With every thread blocked, no timer running and nothing on its way, nothing can change. */
static bool is_proven(detector_t *detector, const pulse_t *pulses, size_t count, uint64_t now)
{
    uint64_t fired = 0;
    int64_t in_flight = 0;
    bool is_stuck = true;

    for (size_t i = 0; i < count; i++) {
        fired += pulses[i].fired;
        in_flight += pulses[i].in_flight;
        is_stuck = is_stuck && pulses[i].is_stuck && !(pulses[i].flags & RANK_USES_NETWORK);
    }
    detector->last_firing = fired == detector->fired ? detector->last_firing : now;
    detector->fired = fired;
    return is_stuck && in_flight == 0 && now - detector->last_firing >= PROOF_PERIOD &&
           now - detector->last_progress >= PROOF_PERIOD &&
           now - detector->last_arrival >= PROOF_PERIOD;
}

bool detector_update(detector_t *detector, const pulse_t *pulses, size_t count, uint64_t now)
{
    size_t in_state[STATE_COUNT] = {0}, halted = 0;
    uint64_t activity = 0, arrivals = 0, patience = 1;
    int64_t in_flight = 0;
    bool is_delayed = false, uses_network = false;

    for (size_t i = 0; i < count; i++) {
        in_state[pulses[i].state]++;
        halted += state_is_halted(pulses[i].state);
        activity += pulses[i].activity;
        arrivals += pulses[i].arrivals;
        patience = pulses[i].patience > patience && !state_is_halted(pulses[i].state)
                       ? pulses[i].patience
                       : patience;
        in_flight += pulses[i].in_flight;
        is_delayed = is_delayed || pulses[i].is_delayed ||
                     (detector->awaits_heirs && pulses[i].ending_kind == END_INJECTED);
        uses_network = uses_network || (pulses[i].flags & RANK_USES_NETWORK);
    }
    if (activity != detector->activity || is_delayed || in_state[STATE_ABSENT] ||
        may_be_joined(detector, pulses, count)) {
        detector->activity = activity;
        detector->last_activity = detector->last_progress = now;
    } else if (in_state[STATE_WORKING]) {
        detector->last_progress = now;
    }
    if (arrivals != detector->arrivals) {
        detector->arrivals = arrivals;
        detector->last_arrival = now;
    }
    detector->measuring = now - detector->last_activity >=
                          (detector->is_hasty ? PROOF_PERIOD : detector->quiet_period) / 4;
    if (detector->is_hasty && is_proven(detector, pulses, count, now) && detector->measuring) {
        return true;
    }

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
