#include "runner/launch/line.h"

#include "runner/base/unit.h"
#include "runner/launch/command.h"
#include "runner/launch/guess.h"
#include "runner/launch/launcher.h"

static schedule_t schedule_of(const char *line)
{
    schedule_t schedule;

    schedule_init(&schedule);
    schedule.argv.items = g_strsplit(line, " ", -1);
    schedule.argv.count = g_strv_length(schedule.argv.items);
    return schedule;
}

static int ranks_in(const char *line)
{
    OWNED_SCHEDULE schedule_t schedule = schedule_of(line);

    return line_ranks(&schedule.argv, (size_t)launcher_position(&schedule));
}

UNIT(only_the_launchers_own_options_count_ranks)
{
    assert_int_equal(ranks_in("mpirun ./app -n 50"), 0);
    assert_int_equal(ranks_in("mpirun --oversubscribe app -n 50"), 0);
    assert_int_equal(ranks_in("env A=1 timeout 60 mpirun --mca a b -np 3 app -n 50"), 3);
    assert_int_equal(ranks_in("mpirun -n 2 one -n 9 : -x A -n 4 two"), 6);
    assert_int_equal(ranks_in("srun -N2 -n8 app"), 8);
}

UNIT(a_sites_list_of_variables_is_extended_in_place_of_x)
{
    OWNED_SCHEDULE schedule_t schedule =
        schedule_of("mpirun --host a,b --mca mca_base_env_list SITE=1 app");
    command_t command =
        command_build(&schedule, &(placement_t){.run_dir = "run", .host_dir = "host"});
    g_autofree char *line = strings_shell_line(&command.argv);

    assert_false(strings_has(&command.argv, "-x"));
    assert_true(g_pattern_match_simple("* 'SITE=1;*;LD_PRELOAD;*' app", line));
    command_clear(&command);
}

UNIT(settings_as_people_type_them_equal_their_clean_form)
{
    static const char typed[] = "@env A = b c # why\n@env B=\"x # y\"\n@directory ~/run\n";
    OWNED_SCHEDULE schedule_t schedule = schedule_of("app");
    g_autofree char *directory = g_build_filename(g_get_home_dir(), "run", NULL);
    problem_t problem;

    assert_true(schedule_parse(typed, strlen(typed), "typed", &schedule, &problem));
    assert_string_equal(settings_get(&schedule.environment, "A"), "b c");
    assert_string_equal(settings_get(&schedule.environment, "B"), "x # y");
    assert_string_equal(schedule.directory, directory);
}

static bool is_suite(const char *line)
{
    g_auto(GStrv) words = NULL;

    g_shell_parse_argv(line, NULL, &words, NULL);
    return guess_is_suite(&(strings_t){words, g_strv_length(words)}, "/");
}

UNIT(test_runners_and_lines_that_launch_are_suites)
{
    assert_true(is_suite("ctest -j2"));
    assert_true(is_suite("env A=1 timeout 60 /usr/bin/make check"));
    assert_true(is_suite("sh -c 'cd t && $MPIRUN -n 2 ./app'"));
    assert_false(is_suite("sh -c './app # under mpirun'"));
    assert_false(is_suite("./app make"));
    assert_false(is_suite("/bin/true"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_launchers_own_options_count_ranks),
        cmocka_unit_test(test_runners_and_lines_that_launch_are_suites),
        cmocka_unit_test(a_sites_list_of_variables_is_extended_in_place_of_x),
        cmocka_unit_test(settings_as_people_type_them_equal_their_clean_form)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
