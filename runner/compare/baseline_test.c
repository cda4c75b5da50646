#include "runner/compare/baseline.h"

#include "runner/base/files.h"
#include "runner/base/unit.h"

static sample_t *sample_of(const char *text, const baseline_t *baseline)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "text", NULL);
    problem_t problem;

    assert_true(file_write(path, text, strlen(text), &problem));

    sample_t *sample =
        sample_take(&(strings_t){&path, 1}, true, baseline_masks(baseline), folder, &problem);
    directory_remove(folder);
    return sample;
}

/* `runs` are parted by '|'. */
static bool differs(const char *runs, const char *trial, const char *tolerance, char *mask)
{
    g_auto(GStrv) each = g_strsplit(runs, "|", -1);
    problem_t problem;
    g_autoptr(baseline_t) baseline =
        baseline_create(tolerance, NULL, &(strings_t){&mask, mask != NULL}, &problem);

    for (char **run = each; *run; run++) {
        baseline_expect_skew(baseline, (int)(run - each) % 3);
        baseline_learn(baseline, sample_of(*run, baseline));
    }
    assert_true(baseline_settle(baseline, &problem));

    g_autoptr(sample_t) sample = sample_of(trial, baseline);
    g_autofree char *difference = baseline_compare(baseline, sample);
    return difference != NULL;
}

UNIT(a_number_that_varies_is_left_out_and_its_neighbour_is_not)
{
    const char *runs = "sum 60 in 0.12 s|sum 60 in  10.5 s";

    assert_false(differs(runs, "sum 60 in 3e-2 s", NULL, NULL));
    assert_true(differs(runs, "sum 59 in 0.12 s", NULL, NULL));
    assert_false(differs("ok in 0:00:00|ok in 7:21:00", "ok in 0:00:01", NULL, NULL));
}

UNIT(a_steady_number_counts_among_varying_ones_which_must_stay_finite)
{
    const char *runs = "error 0.0 t 0.51 r 0.62|error 0.0 t 0.53 r 0.64";

    assert_false(differs(runs, "error 0.0 t 9.9 r 9.9", NULL, NULL));
    assert_true(differs(runs, "error 9.0 t 0.51 r 0.62", NULL, NULL));
    assert_true(differs(runs, "error 0.0 t -nan r 0.62", NULL, NULL));
    assert_false(differs("rate 5.0|rate inf", "rate Inf", NULL, NULL));
}

UNIT(a_varying_word_is_left_out_and_the_rest_of_its_line_is_not)
{
    const char *runs = "sum 4 in 30 us|sum 4 in 31 us|sum 4 in 2.5 s";

    assert_false(differs(runs, "sum 4 in 7 ms", NULL, NULL));
    assert_true(differs(runs, "sum 5 in 7 ms", NULL, NULL));
    assert_true(differs(runs, "sum 4 in 7 ms\nsum 4 in 8 ms", NULL, NULL));
    assert_true(differs(runs, "", NULL, NULL));
    assert_false(differs("ok\nretry 1|ok\nretry 1\nretry 2", "ok", NULL, NULL));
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
    assert_true(differs("e 1.6e-19", "e -4.4e-10", "1e-9", NULL));
    assert_true(differs("e 1.000000", "e nan", "1e-5", NULL));
    assert_true(differs("n 1000000", "n 1000001", "1e-5", NULL));
    assert_false(differs("on alpha: 3", "on beta: 3", NULL, "on \\w+"));
}

UNIT(a_long_number_that_comes_again_under_another_clock_is_the_usual_result)
{
    assert_false(differs("hash 7777777|hash 1234567|hash 1234567", "hash 1234567", NULL, NULL));
    assert_true(differs("hash 7777777|hash 1234567|hash 1234567", "hash 7777777", NULL, NULL));
    assert_false(differs("retries 2|retries 3|retries 3", "retries 5", NULL, NULL));
    assert_false(differs("at 1700000|at 1800000|at 1900000|at 1700000", "at 1700001", NULL, NULL));
}

static bool needs_more(const char *first, const char *second)
{
    problem_t problem;
    g_autoptr(baseline_t) baseline = baseline_create(NULL, NULL, &(strings_t){0}, &problem);

    baseline_learn(baseline, sample_of(first, baseline));
    baseline_expect_skew(baseline, 1);
    baseline_learn(baseline, sample_of(second, baseline));
    return baseline_needs_more_runs(baseline);
}

UNIT(a_lone_hash_that_varies_gets_more_runs_and_a_time_does_not)
{
    assert_true(needs_more("hash 1234567", "hash 7654321"));
    assert_false(needs_more("hash 1234567", "hash 1234567"));
    assert_false(needs_more("took 1.234567", "took 7.654321"));
    assert_false(needs_more("pid 1234567 sum 8", "pid 7654321 sum 8"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_that_varies_is_left_out_and_its_neighbour_is_not),
        cmocka_unit_test(a_steady_number_counts_among_varying_ones_which_must_stay_finite),
        cmocka_unit_test(a_varying_word_is_left_out_and_the_rest_of_its_line_is_not),
        cmocka_unit_test(a_long_number_that_comes_again_under_another_clock_is_the_usual_result),
        cmocka_unit_test(a_lone_hash_that_varies_gets_more_runs_and_a_time_does_not),
        cmocka_unit_test(order_counts_only_where_it_was_steady),
        cmocka_unit_test(a_line_that_is_new_or_missing_counts_unless_its_like_varied),
        cmocka_unit_test(a_tolerance_is_for_decimals_and_a_mask_hides_text)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
