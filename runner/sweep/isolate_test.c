/* Splitting a schedule, and telling a raised rate from chance. */
#include "runner/base/unit.h"
#include "runner/sweep/isolate.h"
#include "runner/sweep/rates.h"

enum { SPECS = 100, ENOUGH_RUNS = 48 };

typedef struct {
    int needed[2]; /* the ranks of the SPECs that the failure needs */
    unsigned runs;
    verdict_t verdict;
} bug_t;

static result_t *try(void *context, const schedule_t *candidate)
{
    bug_t *bug = context;
    int present = 0;

    bug->runs++;
    for (size_t i = 0; i < candidate->spec_count; i++) {
        int rank = candidate->specs[i].values[KEY_RANK]->ranks.ranges->first;

        present += (rank == bug->needed[0]) + (rank == bug->needed[1]);
    }
    return present == 2 ? g_memdup2(&(result_t){.verdict = bug->verdict}, sizeof(result_t)) : NULL;
}

/* Gives how many SPECs are left; 0 if the failure did not come. */
static size_t isolate(bug_t *bug, int latest)
{
    OWNED_SCHEDULE schedule_t schedule;
    g_autoptr(result_t) failure = g_new0(result_t, 1);

    schedule_init(&schedule);
    for (int i = 0; i < SPECS; i++) {
        spec_words_t words = {.fault = fault_find("resume_late")};

        spec_set(&words, KEY_RANK, "%d", i);
        schedule_add(&schedule, &words, CANNOT_FAIL);
        *PUSH(failure->faults) = (fault_report_t){.fired = 1, .last_fired = i == latest};
    }

    g_autoptr(result_t) part =
        isolate_cause((isolation_t){try, bug, ENOUGH_RUNS}, &schedule, failure);

    assert_true(part || schedule.spec_count == SPECS);
    return part ? schedule.spec_count : 0;
}

UNIT(the_latest_to_fire_takes_one_run_and_any_other_a_halving)
{
    for (int cause = 0; cause < SPECS; cause++) {
        bug_t latest = {.needed = {cause, cause}}, earlier = latest;

        assert_int_equal(isolate(&latest, cause), 1);
        assert_int_equal(latest.runs, 1);
        assert_int_equal(isolate(&earlier, (cause + 1) % SPECS), 1);
        assert_in_range(earlier.runs, 2, 9);
    }
}

UNIT(a_pair_is_found_and_a_failure_that_stays_away_is_not)
{
    assert_int_equal(isolate(&(bug_t){.needed = {3, 71}}, 0), 2);
    assert_int_equal(isolate(&(bug_t){.needed = {0, 99}}, 0), 2);
    assert_int_equal(isolate(&(bug_t){.needed = {3, SPECS}}, 0), 0);
}

UNIT(only_runs_that_time_out_are_few)
{
    bug_t slow = {.needed = {3, 71}, .verdict = VERDICT_TIMEOUT}, quick = {.needed = {3, 71}};

    assert_in_range(isolate(&slow, 0), 3, SPECS);
    assert_int_equal(isolate(&quick, 0), 2);
    assert_true(slow.runs < quick.runs);
}

UNIT(an_audit_and_the_fault_at_its_site_take_two_runs)
{
    bug_t bug = {.needed = {0, 71}};
    OWNED_SCHEDULE schedule_t schedule;
    g_autoptr(result_t) failure = g_new0(result_t, 1);

    failure->verdict = VERDICT_CORRUPT;
    failure->site.id = g_strdup("site0");
    schedule_init(&schedule);
    for (int i = 0; i < SPECS; i++) {
        spec_words_t words = {.fault = fault_find(i < 71 ? "watch_memory" : "late_completion")};

        spec_set(&words, KEY_RANK, "%d", i);
        spec_set(&words, KEY_SITE, "site%d", i % 71);
        schedule_add(&schedule, &words, CANNOT_FAIL);
    }
    result_free(isolate_cause((isolation_t){try, &bug, ENOUGH_RUNS}, &schedule, failure));
    assert_int_equal(schedule.spec_count, 2);
    assert_int_equal(bug.runs, 2);
}

UNIT(a_rate_is_raised_only_beyond_chance)
{
    assert_true(rate_is_raised(12, 20, 3, 20));
    assert_false(rate_is_raised(6, 20, 3, 20));
    assert_false(rate_is_raised(3, 3, 10, 20));
    assert_true(rate_runs_needed(15, 20, 0.002) > rate_runs_needed(3, 20, 0.002));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_to_fire_takes_one_run_and_any_other_a_halving),
        cmocka_unit_test(a_pair_is_found_and_a_failure_that_stays_away_is_not),
        cmocka_unit_test(only_runs_that_time_out_are_few),
        cmocka_unit_test(an_audit_and_the_fault_at_its_site_take_two_runs),
        cmocka_unit_test(a_rate_is_raised_only_beyond_chance)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
