#include "runner/sweep/shrink.h"

#include "protocol/hash.h"
#include "runner/base/unit.h"
#include "runner/run/executor_fake.h"

static const char *const faults[] = {"delay_msg",       "slow_rank", "delay_ats", "pending_busy",
                                     "unbuffered_send", "late_data", "delay_link"};
static const char *needed[2];

static const char *needs_both(const schedule_t *schedule)
{
    return fake_has(schedule, needed[0]) && fake_has(schedule, needed[1]) ? "crash: both"
           : schedule->spec_count == 1                                    ? "crash: another"
                                                                          : NULL;
}

static schedule_t with_all_faults(void)
{
    schedule_t schedule;
    problem_t problem;

    schedule_init(&schedule);
    schedule.np = 16;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        spec_words_t words = {.fault = fault_find(faults[i])};

        spec_complete(&words, false);
        assert_true(schedule_add(&schedule, &words, &problem));
    }
    return schedule;
}

UNIT(any_two_faults_that_matter_are_kept_and_another_failure_is_not_followed)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        OWNED_SCHEDULE schedule_t schedule = with_all_faults();
        executor_t executor = fake_executor(needs_both);
        shrink_t shrink = {
            .executor = &executor, .deadline = FOREVER, .manner = SHRINK_SAME_FAULTS};

        needed[0] = faults[hash_mix(seed, 1) % G_N_ELEMENTS(faults)];
        needed[1] = faults[hash_mix(seed, 2) % G_N_ELEMENTS(faults)];
        assert_true(shrink_schedule(&shrink, &schedule));
        assert_string_equal(needs_both(&schedule), "crash: both");
        assert_int_equal(schedule.spec_count, needed[0] == needed[1] ? 1 : 2);
        assert_int_equal(schedule.np, 2);
        assert_int_equal(shrink.reproduced, shrink.runs);
        g_free(shrink.signature);
    }
}

static const char *fails_when_small(const schedule_t *schedule)
{
    return schedule->np < 4 || fake_has(schedule, "delay_ats") ? "crash: same" : NULL;
}

UNIT(a_size_at_which_the_job_fails_by_itself_is_not_taken)
{
    OWNED_SCHEDULE schedule_t schedule = with_all_faults();
    executor_t executor = fake_executor(fails_when_small);
    shrink_t shrink = {.executor = &executor, .deadline = FOREVER};

    assert_true(shrink_schedule(&shrink, &schedule));
    assert_int_equal(schedule.np, 4);
    g_free(shrink.signature);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_two_faults_that_matter_are_kept_and_another_failure_is_not_followed),
        cmocka_unit_test(a_size_at_which_the_job_fails_by_itself_is_not_taken)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
