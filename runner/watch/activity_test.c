#include "runner/watch/activity.h"

#include "runner/base/unit.h"

enum { TID = 7, MANY_POLLS = 100000 };

#define SPELL (500 * MILLISECOND)

/* The pulse after two looks at one thread, the first of which saw no effort yet. */
static pulse_t after(task_t task)
{
    activity_t activity = {0};
    pulse_t pulse = {0};
    task_t first = {.tid = TID,
                    .state = task.state,
                    .sleep = task.sleep,
                    .entry = {.call = task.entry.call, .polled_call = task.entry.polled_call}};

    task.tid = task.entry.tid = TID;
    activity_classify(&activity, 0, &(tasks_t){.items = &first, .count = 1}, &pulse);
    activity_classify(&activity, 0, &(tasks_t){.items = &task, .count = 1}, &pulse);
    activity_forget(&activity);
    return pulse;
}

static task_t poller(uint64_t work_time, uint32_t repeats)
{
    return (task_t){.state = 'R',
                    .cpu_time = SPELL,
                    .entry = {.polled_call = CALL_MPI_Test,
                              .polls = MANY_POLLS,
                              .repeats = repeats,
                              .tight_time = SPELL - work_time,
                              .work_time = work_time}};
}

UNIT(a_blocking_call_waits_only_if_it_polls)
{
    task_t task = {.state = 'R', .cpu_time = SPELL, .entry = {.call = CALL_MPI_Recv}};

    assert_int_equal(after(task).state, STATE_WORKING);
    task.entry.polls = MANY_POLLS;
    assert_int_equal(after(task).state, STATE_WAITING);
    assert_true(after(task).is_stuck);
}

UNIT(a_thread_that_was_not_scheduled_proves_nothing)
{
    assert_int_equal(after((task_t){.state = 'R', .entry = {.call = CALL_MPI_Recv}}).state,
                     STATE_UNPROVEN);
}

UNIT(a_loop_that_computes_between_its_polls_is_working)
{
    assert_int_equal(after(poller(SPELL / 2, 0)).state, STATE_WORKING);
    assert_int_equal(after(poller(0, 0)).state, STATE_WAITING);
}

UNIT(a_loop_that_may_count_or_reads_the_clock_gets_longer)
{
    task_t timed = poller(0, 2);

    timed.entry.clock_reads = MANY_POLLS;
    assert_int_equal(after(poller(0, 2)).patience, 1);
    assert_true(after(poller(0, 0)).patience > 1);
    assert_true(after(timed).patience > after(poller(0, 0)).patience);
}

UNIT(only_a_lock_of_its_own_process_blocks_a_rank)
{
    assert_int_equal(after((task_t){.state = 'S', .sleep = SLEEP_ON_OWN_LOCK}).state,
                     STATE_BLOCKED);
    assert_int_equal(after((task_t){.state = 'S', .sleep = SLEEP_ON_ANY_LOCK}).state,
                     STATE_UNPROVEN);
    assert_int_equal(after((task_t){.state = 'S', .sleep = SLEEP_IN_IO}).state, STATE_WORKING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocking_call_waits_only_if_it_polls),
        cmocka_unit_test(a_thread_that_was_not_scheduled_proves_nothing),
        cmocka_unit_test(a_loop_that_computes_between_its_polls_is_working),
        cmocka_unit_test(a_loop_that_may_count_or_reads_the_clock_gets_longer),
        cmocka_unit_test(only_a_lock_of_its_own_process_blocks_a_rank)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
