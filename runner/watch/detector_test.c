#include "runner/watch/detector.h"

#include "runner/base/unit.h"

/* Seconds until a hang is called with one rank waiting and one as given. */
static int seconds_to_hang(pulse_t other, uint32_t first_state)
{
    pulse_t pulses[2] = {{.state = first_state}, other};
    detector_t detector = detector_create(0, 0);

    for (int second = 1; second < 60; second++) {
        if (detector_update(&detector, pulses, 2, (uint64_t)second * SECOND)) {
            return second;
        }
    }
    return -1;
}

UNIT(ranks_that_wait_or_cannot_move_are_hung)
{
    static const uint32_t states[] = {STATE_WAITING, STATE_STALLED, STATE_STOPPED, STATE_DEAD,
                                      STATE_EXITED};
    for (size_t i = 0; i < sizeof(states) / sizeof(*states); i++) {
        assert_int_equal(seconds_to_hang((pulse_t){.state = states[i]}, STATE_WAITING), 2);
    }
}

UNIT(one_rank_that_may_yet_move_prevents_it)
{
    assert_int_equal(seconds_to_hang((pulse_t){.state = STATE_WORKING}, STATE_WAITING), -1);
    assert_int_equal(seconds_to_hang((pulse_t){.state = STATE_UNPROVEN}, STATE_WAITING), -1);
    assert_int_equal(seconds_to_hang((pulse_t){.state = STATE_ABSENT}, STATE_WAITING), -1);
    assert_int_equal(
        seconds_to_hang((pulse_t){.state = STATE_WAITING, .is_delayed = true}, STATE_WAITING), -1);
    assert_int_equal(seconds_to_hang((pulse_t){.state = STATE_EXITED}, STATE_EXITED), -1);
}

UNIT(the_launcher_and_the_network_get_longer)
{
    assert_int_equal(seconds_to_hang((pulse_t){.state = STATE_IN_FENCE}, STATE_IN_FENCE), 10);
    assert_int_equal(
        seconds_to_hang(
            (pulse_t){.state = STATE_WAITING, .flags = RANK_USES_NETWORK, .in_flight = 1},
            STATE_WAITING),
        10);
}

UNIT(a_server_whose_clients_have_gone_is_not_hung)
{
    assert_int_equal(
        seconds_to_hang((pulse_t){.state = STATE_WAITING, .flags = RANK_SERVES}, STATE_EXITED), -1);
    assert_int_equal(
        seconds_to_hang((pulse_t){.state = STATE_WAITING, .flags = RANK_SERVES}, STATE_WAITING), 2);
}

static bool is_hung_early(pulse_t pulse)
{
    detector_t detector = detector_create(0, 0);

    detector.is_hasty = true;
    return detector_update(&detector, &pulse, 1, SECOND / 10);
}

UNIT(only_a_proven_hang_ends_early)
{
    assert_true(is_hung_early((pulse_t){.state = STATE_WAITING, .is_stuck = true}));
    assert_false(is_hung_early((pulse_t){.state = STATE_WAITING}));
    assert_false(
        is_hung_early((pulse_t){.state = STATE_WAITING, .is_stuck = true, .in_flight = 1}));
    assert_false(is_hung_early((pulse_t){.state = STATE_WAITING, .is_stuck = true, .fired = 1}));
    assert_false(
        is_hung_early((pulse_t){.state = STATE_WAITING, .is_stuck = true, .is_delayed = true}));
    assert_false(is_hung_early(
        (pulse_t){.state = STATE_WAITING, .is_stuck = true, .flags = RANK_USES_NETWORK}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_wait_or_cannot_move_are_hung),
        cmocka_unit_test(one_rank_that_may_yet_move_prevents_it),
        cmocka_unit_test(a_server_whose_clients_have_gone_is_not_hung),
        cmocka_unit_test(only_a_proven_hang_ends_early),
        cmocka_unit_test(the_launcher_and_the_network_get_longer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
