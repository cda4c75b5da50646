#include "runner/diagnose/frames.h"

#include "runner/base/unit.h"

/* `functions` lists a stack inside MPI, innermost first. */
static json_t *stack_of(const char *functions)
{
    OWNED char *copy = text_copy(functions);
    json_t *frames = json_array();

    for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
        json_t *frame = add_object(frames);
        put_text(frame, "function", name);
        put_text(frame, "module", "libmpi.so");
        put_text(frame, "location", "");
    }
    return frames;
}

static void assert_groups(bool sets_rank_1_apart, const char *expected)
{
    static const char *const stacks[] = {"ucp_worker_progress fence MPI_Finalize",
                                         "ucp_worker_progress close MPI_Finalize",
                                         "ucp_worker_progress pml opal_progress close MPI_Finalize",
                                         "opal_progress barrier MPI_Finalize"};
    OWNED_JSON *index = json_object();
    OWNED_JSON *groups = json_array();
    OWNED_JSON *apart = stack_of(stacks[1]);
    OWNED char *found = text_copy("");

    if (sets_rank_1_apart) {
        frames_set_apart(index, apart);
    }
    for (size_t rank = 0; rank < COUNT_OF(stacks); rank++) {
        OWNED_JSON *frames = stack_of(stacks[rank]);
        frames_group(groups, index, frames, (int32_t)rank);
    }
    EACH (group, groups) {
        OWNED char *ranks = json_rank_list(get(group, "ranks"));
        text_append(&found, "[%s] %s ", ranks, text_at(get(group, "frames"), 1));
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
