#include "injector/runtime/trigger.h"

#include "runner/base/unit.h"

static plan_t plan;

static spec_t *plan_one_fault(void)
{
    plan = (plan_t){.spec_count = 1, .seed = 7};
    plan.specs[0] = (spec_t){.fault = (uint32_t)fault_find("drop_msg"),
                             .thread = ANY_THREAD,
                             .max_size = UINT64_MAX,
                             .probability = 1};
    point_set_add(&plan.specs[0].points, point_of_send(MESSAGE_ATS));
    return &plan.specs[0];
}

static uint64_t selected(const spec_t *spec, uint64_t seed, int32_t rank)
{
    uint64_t bits = 0;
    for (uint64_t hit = 1; hit <= 16; hit++) {
        bits |= (uint64_t)trigger_selects(spec, seed, rank, point_of_send(MESSAGE_ATS), hit)
                << (hit - 1);
    }
    return bits;
}

UNIT(counting_triggers_start_after_the_skipped_hits)
{
    spec_t *spec = plan_one_fault();
    spec->after = 4;
    assert_int_equal(selected(spec, 1, 0), 0xfff0);
    spec->every = 4;
    assert_int_equal(selected(spec, 1, 0), 0x8880);
    spec->nth = (number_list_t){1, {8}};
    assert_int_equal(selected(spec, 1, 0), 0x0800);
}

/* The literal pins what saved schedules do. */
UNIT(decisions_depend_only_on_seed_rank_point_and_hit)
{
    spec_t *spec = plan_one_fault();
    spec->probability = 0.5;
    assert_int_equal(selected(spec, 1, 0), 0xdec2);
    assert_int_not_equal(selected(spec, 1, 0), selected(spec, 2, 0));
    assert_int_not_equal(selected(spec, 1, 0), selected(spec, 1, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_triggers_start_after_the_skipped_hits),
        cmocka_unit_test(decisions_depend_only_on_seed_rank_point_and_hit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
