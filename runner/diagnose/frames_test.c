#include "runner/diagnose/frames.h"

#include "runner/base/unit.h"

/* `functions` lists a stack inside MPI, innermost first. */
static frames_t stack_of(const char *functions)
{
    g_auto(GStrv) names = g_strsplit(functions, " ", -1);
    frames_t frames = {0};

    for (char **name = names; *name; name++) {
        frames_add(&frames, &(frame_t){.function = *name, .location = "", .module = "libmpi.so"});
    }
    return frames;
}

static void assert_groups(bool sets_rank_1_apart, const char *expected)
{
    static const char *const stacks[] = {"ucp_worker_progress fence MPI_Finalize",
                                         "ucp_worker_progress close MPI_Finalize",
                                         "ucp_worker_progress pml opal_progress close MPI_Finalize",
                                         "opal_progress barrier MPI_Finalize"};
    g_autoptr(GHashTable) index = frames_new_index();
    g_autoptr(result_t) result = g_new0(result_t, 1);
    OWNED_FRAMES frames_t apart = stack_of(stacks[1]);
    g_autofree char *found = g_strdup("");

    if (sets_rank_1_apart) {
        frames_set_apart(index, &apart);
    }
    for (size_t rank = 0; rank < G_N_ELEMENTS(stacks); rank++) {
        OWNED_FRAMES frames_t frames = stack_of(stacks[rank]);

        frames_group(&result->stacks, index, &frames, (int32_t)rank);
    }
    EACH (group, result->stacks) {
        g_autofree char *ranks = ranks_text(&group->ranks);

        text_append(&found, "[%s] %s ", ranks, group->frames.items[1]);
    }
    assert_string_equal(found, expected);
}

UNIT(ranks_that_poll_in_one_call_are_one_group)
{
    assert_groups(false, "[0-3] fence ");
}

UNIT(a_stack_set_apart_is_joined_only_by_those_in_its_own_loop)
{
    assert_groups(true, "[0,3] fence [1-2] close ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_poll_in_one_call_are_one_group),
        cmocka_unit_test(a_stack_set_apart_is_joined_only_by_those_in_its_own_loop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
