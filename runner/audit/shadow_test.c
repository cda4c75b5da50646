#include "runner/audit/shadow.h"
#include "runner/base/unit.h"

enum { RANKS = 2 };

static trace_t traces[RANKS];
static const trace_event_t event = {.kind = TRACE_ACCESS};

/* The first byte at which it collides, or -1. */
static int64_t add(shadow_t *shadow, access_t wanted, int rank, int64_t start, int64_t end,
                   const vector_clock_t *clock)
{
    access_t *access = g_rc_box_new0(access_t);
    int64_t byte;

    *access = wanted;
    access->act = (act_t){&traces[rank], &event};
    access->start = start;

    bool collides = shadow_add(shadow, access, start, end, clock, &byte) != NULL;
    access_release(access);
    return collides ? byte : -1;
}

UNIT(a_write_collides_where_it_overlaps_until_it_is_known_to_be_done)
{
    g_autoptr(GTree) shadow = shadow_create();
    vector_clock_t *clock = vector_clock_create(RANKS);
    access_t write = {.writes = true, .done = {0, 5}}, read = {0};

    assert_int_equal(add(shadow, write, 0, 8, 16, clock), -1);
    assert_int_equal(add(shadow, read, 1, 0, 8, clock), -1);
    assert_int_equal(add(shadow, read, 1, 4, 12, clock), 8);
    clock->ticks[0] = 5;
    assert_int_equal(add(shadow, read, 1, 4, 12, clock), -1);
    assert_int_equal(add(shadow, write, 0, 11, 20, clock), 11);
    vector_clock_release(clock);
}

UNIT(atomics_need_one_operation_one_type_and_one_alignment)
{
    g_autoptr(GTree) shadow = shadow_create();
    vector_clock_t *clock = vector_clock_create(RANKS);
    access_t sum = {.writes = true, .is_atomic = true, .operation = 3, .sort = 1, .item = 4},
             other = sum;

    assert_int_equal(add(shadow, sum, 0, 0, 16, clock), -1);
    assert_int_equal(add(shadow, sum, 1, 4, 8, clock), -1);
    assert_int_equal(add(shadow, sum, 1, 10, 14, clock), 10);
    other.sort = 2;
    assert_int_equal(add(shadow, other, 1, 0, 4, clock), 0);
    other = sum;
    other.operation = 4;
    assert_int_equal(add(shadow, other, 1, 0, 4, clock), 0);
    other.operation = ANY_OPERATION;
    assert_int_equal(add(shadow, other, 1, 0, 4, clock), -1);
    vector_clock_release(clock);
}

UNIT(only_an_exclusive_lock_keeps_two_ranks_apart)
{
    g_autoptr(GTree) shadow = shadow_create();
    vector_clock_t *clock = vector_clock_create(RANKS);
    access_t shared = {.writes = true, .locking = UNDER_SHARED_LOCK},
             exclusive = {.writes = true, .locking = UNDER_EXCLUSIVE_LOCK};

    assert_int_equal(add(shadow, shared, 0, 0, 4, clock), -1);
    assert_int_equal(add(shadow, exclusive, 1, 0, 4, clock), -1);
    assert_int_equal(add(shadow, shared, 1, 0, 4, clock), 0);
    vector_clock_release(clock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_collides_where_it_overlaps_until_it_is_known_to_be_done),
        cmocka_unit_test(atomics_need_one_operation_one_type_and_one_alignment),
        cmocka_unit_test(only_an_exclusive_lock_keeps_two_ranks_apart)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
