#include "runner/compare/baseline.h"

#include "runner/base/unit.h"

/* `runs` are parted by '|'. */
static bool differs(const char *runs, const char *trial, const char *tolerance, char *mask)
{
    g_auto(GStrv) each = g_strsplit(runs, "|", -1);
    problem_t problem;
    g_autoptr(baseline_t) baseline =
        baseline_create(tolerance, &(strings_t){&mask, mask != NULL}, &problem);

    for (char **run = each; *run; run++) {
        baseline_learn(baseline, *run, strlen(*run));
    }
    assert_true(baseline_settle(baseline));

    g_autofree char *difference = baseline_compare(baseline, trial, strlen(trial));
    return difference != NULL;
}

UNIT(a_number_that_varies_is_left_out_and_its_neighbour_is_not)
{
    const char *runs = "sum 60 in 0.12 s|sum 60 in  10.5 s";

    assert_false(differs(runs, "sum 60 in 3e-2 s", NULL, NULL));
    assert_true(differs(runs, "sum 59 in 0.12 s", NULL, NULL));
    assert_false(differs("ok in 0:00:00|ok in 7:21:00", "ok in 0:00:01", NULL, NULL));
}

UNIT(a_coarse_decimal_among_varying_numbers_varies_and_an_exact_one_does_not)
{
    const char *runs = "t 0.51 0.62 0.7 0.1 e 1.234|t 0.53 0.64 0.8 0.1 e 1.234";

    assert_false(differs(runs, "t 0.9 0.9 0.9 0.3 e 1.234", NULL, NULL));
    assert_true(differs(runs, "t 0.9 0.9 0.9 0.1 e 1.235", NULL, NULL));
    assert_true(differs("mean 0.5 in 0.2 s|mean 0.5 in 0.3 s", "mean 0.6 in 0.2 s", NULL, NULL));
}

UNIT(order_counts_only_where_it_was_steady)
{
    assert_false(differs("rank 0\nrank 1\nrank 2|rank 1\nrank 2\nrank 0", "rank 2\nrank 1\nrank 0",
                         NULL, NULL));
    assert_true(differs("rank 0\nrank 1\nrank 2|rank 1\nrank 2\nrank 0", "rank 2\nrank 2\nrank 0",
                        NULL, NULL));
    assert_true(differs("1\n2|1\n2", "2\n1", NULL, NULL));
}

UNIT(a_line_that_is_new_or_missing_counts_unless_its_like_varied)
{
    const char *runs = "ok\ndone on Mon at noon|ok\ndone on Tue at noon";

    assert_false(differs(runs, "ok\ndone on Wed at noon\n[1.5] [host:1 :0] ep.c:1 UCX  WARN  slow",
                         NULL, NULL));
    assert_true(differs(runs, "ok\nresidual is too large", NULL, NULL));
    assert_true(differs(runs, "done on Mon at noon", NULL, NULL));
}

UNIT(a_tolerance_is_for_decimals_and_a_mask_hides_text)
{
    assert_true(differs("e 1.000000", "e 1.000001", NULL, NULL));
    assert_false(differs("e 1.000000", "e 1.000001", "1e-5", NULL));
    assert_true(differs("e 1.000000", "e nan", "1e-5", NULL));
    assert_true(differs("n 1000000", "n 1000001", "1e-5", NULL));
    assert_false(differs("on alpha: 3", "on beta: 3", NULL, "on \\w+"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_that_varies_is_left_out_and_its_neighbour_is_not),
        cmocka_unit_test(a_coarse_decimal_among_varying_numbers_varies_and_an_exact_one_does_not),
        cmocka_unit_test(order_counts_only_where_it_was_steady),
        cmocka_unit_test(a_line_that_is_new_or_missing_counts_unless_its_like_varied),
        cmocka_unit_test(a_tolerance_is_for_decimals_and_a_mask_hides_text)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
