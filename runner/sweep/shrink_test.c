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

static const char *always_fails(const schedule_t *schedule)
{
    return fake_has(schedule, "delay_msg") ? "crash: same" : NULL;
}

UNIT(a_sure_failure_takes_one_run_for_each_step)
{
    OWNED_SCHEDULE schedule_t schedule = with_all_faults();
    executor_t executor = fake_executor(always_fails);
    shrink_t shrink = {.executor = &executor, .deadline = FOREVER};

    assert_true(shrink_schedule(&shrink, &schedule));
    assert_int_equal(schedule.spec_count, 1);
    assert_in_range(shrink.launches - shrink.runs, 1, 10);
    g_free(shrink.signature);
}

static const char *misses_on_one_rank(const schedule_t *schedule)
{
    static unsigned runs;

    return schedule->spec_count && spec_has(schedule->specs, KEY_RANK) && ++runs % 3 == 0
               ? NULL
               : always_fails(schedule);
}

UNIT(a_step_that_failed_by_luck_is_taken_back)
{
    OWNED_SCHEDULE schedule_t schedule = with_all_faults();
    executor_t executor = fake_executor(misses_on_one_rank);
    shrink_t shrink = {.executor = &executor, .deadline = FOREVER};

    assert_true(shrink_schedule(&shrink, &schedule));
    assert_false(spec_has(schedule.specs, KEY_RANK));
    assert_int_equal(shrink.reproduced, 20);
    g_free(shrink.signature);
}

static bool has_live_job, is_round;
static unsigned rounds;

/* As the real executor does, it keeps a job that has passed. */
static result_t *run_in_rounds(executor_t *executor, const request_t *request)
{
    is_round = has_live_job && request->loop == executor->loop;

    result_t *result = fake_run(executor, request);
    rounds += result->looped = is_round;
    has_live_job = request->loop && result->verdict == VERDICT_PASS;
    executor->loop = request->loop;
    return result;
}

static void shrink_in_rounds(const char *(*fails)(const schedule_t *), schedule_t *schedule)
{
    executor_t executor = fake_executor(fails);
    shrink_t shrink = {.executor = &executor, .deadline = FOREVER, .may_loop = true};

    executor.run = run_in_rounds;
    rounds = 0;
    assert_true(shrink_schedule(&shrink, schedule));
    assert_int_equal(shrink.reproduced, 20);
    assert_int_equal(shrink.launches, fake_counts->runs - rounds);
    g_free(shrink.signature);
}

static const char *needs_less_in_a_round(const schedule_t *schedule)
{
    return fake_has(schedule, "delay_link") || (is_round && fake_has(schedule, "delay_ats"))
               ? "crash: same"
               : NULL;
}

UNIT(candidates_run_in_rounds_and_only_a_launch_makes_a_step)
{
    OWNED_SCHEDULE schedule_t schedule = with_all_faults();

    shrink_in_rounds(needs_less_in_a_round, &schedule);
    assert_in_range(rounds, 5, 20);
    assert_int_equal(schedule.spec_count, 1);
    assert_true(fake_has(&schedule, "delay_link"));
}

static const char *needs_a_launch(const schedule_t *schedule)
{
    return fake_has(schedule, "delay_link") && !is_round ? "crash: same" : NULL;
}

UNIT(a_failure_that_no_round_shows_is_shrunk_by_launches)
{
    OWNED_SCHEDULE schedule_t schedule = with_all_faults();

    shrink_in_rounds(needs_a_launch, &schedule);
    assert_int_equal(rounds, 1);
    assert_int_equal(schedule.spec_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_two_faults_that_matter_are_kept_and_another_failure_is_not_followed),
        cmocka_unit_test(a_sure_failure_takes_one_run_for_each_step),
        cmocka_unit_test(a_step_that_failed_by_luck_is_taken_back),
        cmocka_unit_test(candidates_run_in_rounds_and_only_a_launch_makes_a_step),
        cmocka_unit_test(a_failure_that_no_round_shows_is_shrunk_by_launches),
        cmocka_unit_test(a_size_at_which_the_job_fails_by_itself_is_not_taken)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
