#include "runner/parse/schedule.h"

#include "protocol/hash.h"
#include "runner/base/unit.h"

/* The schedule as it would be saved, or the problem. */
static char *reread(const char *text, size_t size)
{
    OWNED_SCHEDULE schedule_t schedule;
    problem_t problem;

    schedule_init(&schedule);
    return schedule_parse(text, size, "f", &schedule, &problem) ? schedule_text(&schedule)
                                                                : g_strdup(problem.text);
}

UNIT(every_way_of_saving_gives_the_same_schedule)
{
    static const char *const forms[] = {
        "dup_ats\ndelay_ats:rank=0-3,8:for=20ms\n",
        "\xef\xbb\xbf"
        "dup_ats\r\n\r\ndelay_ats rank=0-3,8 for=20ms",
        "\tDup-ATS # twice\rDELAY_ATS\tFor = 20MS  rank = 0-3, 8 \n\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *text = reread(forms[i], strlen(forms[i]));
        assert_string_equal(text, "@format 1\ndup_ats\ndelay_ats:rank=0-3,8:for=20ms\n");
    }
    g_autofree char *wide = reread("\xff\xfep\0a\0u\0s\0e\0", 12);
    assert_string_equal(wide, "@format 1\npause\n");
}

UNIT(a_bad_line_is_named_with_its_cause)
{
    static const char *const cases[][2] = {{"\ndelay_ats for=20", "f:2: for=20: '20' has no unit"},
                                           {"pause prob=0,5", "ambiguous"},
                                           {"pause prob=2", "not a probability"},
                                           {"pause nth=0", "out of range"},
                                           {"pause rank=3-1", "backwards"},
                                           {"pause nth=1 nth=2", "twice"},
                                           {"dup_ats msg=rts", "no point to act at"},
                                           {"pause size=8k-1k", "backwards"},
                                           {"reg_fail peer=1", "do not know"},
                                           {"pause until_rank=1", "needs until"},
                                           {"@arg \"x", "closing quote"},
                                           {"drop_ats for=1s", "unknown key"},
                                           {"@format 2", "later chaos"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = reread(cases[i][0], strlen(cases[i][0]));
        assert_non_null(strstr(text, cases[i][1]));
    }
}

UNIT(too_many_faults_are_refused)
{
    g_autofree char *many = NULL;
    for (int i = 0; i <= MAX_SPECS; i++) {
        text_append(&many, "pause\n");
    }
    g_autofree char *text = reread(many, strlen(many));
    assert_non_null(strstr(text, "at most 256 faults"));
}

UNIT(any_argument_survives_saving)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        schedule_t saved, loaded;
        char word[16] = "";
        problem_t problem;

        for (size_t i = 0; i < seed % sizeof(word); i++) {
            word[i] = (char)(1 + hash_mix(seed, i) % 255);
        }
        schedule_init(&saved);
        schedule_init(&loaded);
        strings_add(&saved.argv, word);
        g_autofree char *text = schedule_text(&saved);
        assert_true(schedule_parse(text, strlen(text), "f", &loaded, &problem));
        assert_string_equal(loaded.argv.items[0], word);
        schedule_clear(&saved);
        schedule_clear(&loaded);
    }
}

UNIT(every_fault_compiles_with_its_own_defaults)
{
    for (size_t i = 0; i < fault_count(); i++) {
        spec_words_t words = {.fault = i};
        problem_t problem;
        spec_t spec;

        spec_complete(&words, true);
        assert_true(spec_compile(&words, 2, &spec, &problem));
        assert_false(point_set_is_empty(&spec.points));
        assert_int_equal(fault_find(fault_at(i)->name), i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_schedule),
        cmocka_unit_test(a_bad_line_is_named_with_its_cause),
        cmocka_unit_test(too_many_faults_are_refused),
        cmocka_unit_test(any_argument_survives_saving),
        cmocka_unit_test(every_fault_compiles_with_its_own_defaults)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
