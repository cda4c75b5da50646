/* Whole sweeps on the fake executor: the search, confirmation, the store and the answer. */
#include "runner/sweep/sweep.h"

#include "runner/base/files.h"
#include "runner/base/unit.h"
#include "runner/run/executor_fake.h"
#include "runner/sweep/summarise.h"

#include <unistd.h>

enum { COMPARED_TRIALS = 24 };

static char *folder;

static int make_folder(void **state)
{
    (void)state;
    return !(folder = g_dir_make_tmp("chaos-unit-XXXXXX", NULL));
}

static int remove_folder(void **state)
{
    (void)state;
    directory_remove(folder);
    g_free(folder);
    return 0;
}

typedef struct {
    const char *(*fails)(const schedule_t *schedule);
    sweep_limits_t limits;
    const char *resumed;
    bool ignores_known;
    uint64_t seed;
} setup_t;

static summary_t *sweep(setup_t setup)
{
    space_t space = {.seed = setup.seed, .shard = 1, .shard_count = 1};
    cell_t *cell = APPEND(space.cells, space.cell_count);
    executor_t executor = fake_executor(setup.fails);
    outcome_t outcome = {.ignores_known = setup.ignores_known};
    problem_t problem;
    store_t store;

    schedule_init(&cell->schedule);
    cell->schedule.np = 2;
    cell->title = g_strdup("app");
    strings_add(&cell->schedule.argv, "app");
    for (size_t i = 0; i < fault_count(); i++) {
        if (fault_at(i)->class == CLASS_LEGAL) {
            APPEND(space.faults, space.fault_count)->fault = i;
        }
    }
    assert_true(setup.resumed ? store_reopen(&store, setup.resumed, &problem)
                              : store_create(&store, folder,
                                             &(definition_t){.shard = 1, .shards = 1}, &problem));
    setup.limits.lanes = MAX(setup.limits.lanes, 1);
    sweep_run(&space, &store, &setup.limits, &executor, &outcome);

    summary_t *summary = summarise(&(strings_t){&store.directory, 1}, NULL, &problem);
    store_close(&store);
    space_clear(&space);
    schema_clear(&outcome_schema, &outcome);
    assert_non_null(summary);
    return summary;
}

static summary_t *reopened(const summary_t *summary)
{
    problem_t problem;

    return summarise(&summary->dirs, NULL, &problem);
}

static const char *never(const schedule_t *schedule)
{
    (void)schedule;
    return NULL;
}

/* Those that aim at sites follow from results, and not from the seed alone. */
static void note_trial(const trial_entry_t *entry, void *context)
{
    char **trials = context;

    EACH (fault, entry->faults) {
        if (entry->index < COMPARED_TRIALS) {
            text_append(&trials[entry->index], "%s ", fault->spec);
        }
    }
}

static char *sequence_of(const summary_t *summary)
{
    g_auto(GStrv) trials = g_new0(char *, COMPARED_TRIALS + 1);

    store_read_trials(summary->dir, note_trial, trials);
    assert_int_equal(g_strv_length(trials), COMPARED_TRIALS);
    return g_strjoinv("\n", trials);
}

UNIT(one_seed_gives_one_sequence_in_any_number_of_lanes_and_across_a_resumption)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        g_autoptr(summary_t) whole = sweep((setup_t){never, {.trials = 100}, .seed = seed});
        g_autoptr(summary_t) other = sweep((setup_t){never, {.trials = 100}, .seed = seed + 10});
        g_autoptr(summary_t) half =
            sweep((setup_t){never, {.trials = 7 * seed, .lanes = 3}, .seed = seed});
        g_autoptr(summary_t) resumed =
            sweep((setup_t){never, {.trials = 100, .lanes = 2}, half->dir, .seed = seed});
        g_autofree char *first = sequence_of(whole), *second = sequence_of(resumed),
                        *third = sequence_of(other);

        assert_string_equal(first, second);
        assert_string_not_equal(first, third);
        assert_int_equal(whole->answer, ANSWER_GREEN);
        assert_int_equal(whole->left_out.count, 0);
    }
}

static const char *only_once(const schedule_t *schedule)
{
    (void)schedule;
    return fake_counts->runs == 3 ? "crash: once" : NULL;
}

UNIT(a_failure_that_no_rerun_shows_is_still_a_finding_with_its_rate)
{
    g_autoptr(summary_t) summary = sweep((setup_t){only_once, .limits = {.trials = 5}});

    assert_int_equal(summary->answer, ANSWER_RED);
    assert_int_equal(summary->findings.items->reproduced, 1);
    assert_true(summary->findings.items->runs > 3);
}

static const char *flaky(const schedule_t *schedule)
{
    return fake_has(schedule, "steer_wildcard") ||
                   (!schedule->spec_count && fake_counts->controls % 4 == 1)
               ? "crash: flaky"
               : NULL;
}

UNIT(a_job_that_fails_now_and_then_gets_its_rate_and_a_schedule_that_is_reliable)
{
    g_autoptr(summary_t) summary =
        sweep((setup_t){flaky, .limits = {.trials = 30, .stops_at_first = true, .shrinks = true}});
    const finding_t *finding = summary->findings.items;

    assert_int_equal(summary->findings.count, 1);
    assert_int_equal(finding->control_runs, 4 * finding->control_failures);
    assert_int_equal(finding->specs.count, 1);
    assert_true(g_str_has_prefix(finding->specs.items[0], "steer_wildcard"));
    assert_int_equal(finding->reproduced, finding->runs);
}

static const char *after_first_run(const schedule_t *schedule)
{
    (void)schedule;
    return fake_counts->runs > 1 ? "crash: stale file" : NULL;
}

UNIT(a_job_that_stops_passing_is_not_blamed_on_a_fault)
{
    g_autoptr(summary_t) summary = sweep((setup_t){after_first_run, .limits = {.trials = 5}});

    assert_int_equal(summary->findings.count, 0);
    assert_int_equal(summary->answer, ANSWER_CANNOT_TELL);
}

static const char *known_then_own(const schedule_t *schedule)
{
    return fake_has(schedule, "unbuffered_send")  ? "crash: known"
           : fake_has(schedule, "steer_wildcard") ? "crash: own"
                                                  : NULL;
}

static const char *known_only(const schedule_t *schedule)
{
    return fake_has(schedule, "unbuffered_send") ? "crash: known" : NULL;
}

UNIT(a_known_bug_does_not_end_a_search_for_the_first_and_can_be_ignored)
{
    g_autoptr(summary_t) both =
        sweep((setup_t){known_then_own, .limits = {.trials = 30, .stops_at_first = true}});
    g_autoptr(summary_t) ignored =
        sweep((setup_t){known_only, {.trials = 12}, .ignores_known = true});

    assert_int_equal(both->findings.count, 2);
    assert_int_equal(ignored->findings.count, 1);
    assert_int_equal(ignored->answer, ANSWER_GREEN);
}

UNIT(a_default_budget_yields_to_the_first_pass_and_a_given_one_leaves_a_doubt)
{
    g_autoptr(summary_t) whole =
        sweep((setup_t){never, .limits = {.budget = 1, .ends_first_pass = true}});
    g_autoptr(summary_t) cut = sweep((setup_t){never, .limits = {.trials = 2}});

    assert_int_equal(whole->answer, ANSWER_GREEN);
    assert_true(whole->trials > 2);
    assert_int_equal(cut->answer, ANSWER_CANNOT_TELL);
}

static void overwrite(const summary_t *summary, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(summary->dir, name, NULL);
    problem_t problem;

    assert_true(text ? file_write(path, text, strlen(text), &problem) : unlink(path) == 0);
}

UNIT(damage_to_the_store_never_turns_it_green)
{
    g_autoptr(summary_t) red = sweep((setup_t){known_only, .limits = {.trials = 12}});
    g_autoptr(summary_t) killed = sweep((setup_t){never, .limits = {.trials = 12}});

    overwrite(red, FINDINGS_DIR "/1/" FINDING_FILE, "{\"format\": 1, \"verd");
    overwrite(killed, OUTCOME_FILE, NULL);

    g_autoptr(summary_t) rebuilt = reopened(red), unfinished = reopened(killed);
    assert_int_equal(rebuilt->answer, ANSWER_RED);
    assert_int_equal(rebuilt->findings.count, 1);
    assert_string_equal(rebuilt->findings.items->signature, "crash: known");
    assert_int_equal(unfinished->answer, ANSWER_CANNOT_TELL);
}

UNIT(the_lock_outlasts_a_reading_of_the_log)
{
    store_t first, second;
    problem_t problem;

    assert_true(store_create(&first, folder, &(definition_t){0}, &problem));
    store_read_trials(first.directory, note_trial, NULL);
    assert_false(store_reopen(&second, first.directory, &problem));
    assert_non_null(strstr(problem.text, "another chaos"));
    store_close(&second);
    store_close(&first);
}

static const char *refuses_later(const schedule_t *schedule)
{
    (void)schedule;
    return fake_counts->runs == 4 || fake_counts->runs > 8 ? FAKE_REFUSAL : NULL;
}

UNIT(trials_that_a_launcher_refuses_are_left_for_a_resumption)
{
    g_autoptr(summary_t) cut = sweep((setup_t){refuses_later, .limits = {.trials = 30}});
    g_autoptr(summary_t) whole =
        sweep((setup_t){never, .limits = {.trials = 30}, .resumed = cut->dir});

    assert_int_equal(cut->answer, ANSWER_CANNOT_TELL);
    assert_int_equal(cut->trials, 6);
    assert_int_equal(whole->answer, ANSWER_GREEN);
    assert_int_equal(whole->trials, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            one_seed_gives_one_sequence_in_any_number_of_lanes_and_across_a_resumption),
        cmocka_unit_test(a_failure_that_no_rerun_shows_is_still_a_finding_with_its_rate),
        cmocka_unit_test(
            a_job_that_fails_now_and_then_gets_its_rate_and_a_schedule_that_is_reliable),
        cmocka_unit_test(a_job_that_stops_passing_is_not_blamed_on_a_fault),
        cmocka_unit_test(a_known_bug_does_not_end_a_search_for_the_first_and_can_be_ignored),
        cmocka_unit_test(trials_that_a_launcher_refuses_are_left_for_a_resumption),
        cmocka_unit_test(a_default_budget_yields_to_the_first_pass_and_a_given_one_leaves_a_doubt),
        cmocka_unit_test(damage_to_the_store_never_turns_it_green),
        cmocka_unit_test(the_lock_outlasts_a_reading_of_the_log)};

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
