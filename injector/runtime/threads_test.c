/* The runtime from several threads at once. It is built with TSan, which fails
 * the program on a race. */
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"
#include "runner/base/unit.h"

#include <pthread.h>

enum { THREADS = 4, HITS = 2000, KEYS = 3000 };

static plan_t plan;

static spec_t *add_fault(const char *name, point_t point)
{
    spec_t *spec = &plan.specs[plan.spec_count++];

    *spec = (spec_t){.fault = (uint32_t)fault_find(name),
                     .thread = ANY_THREAD,
                     .max_size = UINT64_MAX,
                     .probability = 1,
                     .until_rank = ANY_RANK,
                     .until_thread = ANY_THREAD};
    point_set_add(&spec->points, point);
    return spec;
}

/* Each thread gets its number. Returns the sum of what they return. */
static uintptr_t in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    uintptr_t total = 0;

    for (uintptr_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *part;
        pthread_join(threads[i], &part);
        total += (uintptr_t)part;
    }
    return total;
}

static void *count_firings(void *number)
{
    uintptr_t fired = 0;
    firing_t firing;

    (void)number;
    for (int i = 0; i < HITS; i++) {
        fired += point_hit(&(hit_t){.point = point_of_send(MESSAGE_ATS)}, &firing);
        fired += point_hit(&(hit_t){.point = POINT_MPOOL_GROW, .name = "requests"}, &firing);
    }
    return (void *)fired;
}

UNIT(threads_share_the_counters_and_the_cap)
{
    plan = (plan_t){0};
    spec_t *spec = add_fault("drop_msg", point_of_send(MESSAGE_ATS));
    spec->every = 100;
    spec->times = 30;
    point_activate(&plan, NULL);
    assert_true(point_is_armed(point_of_send(MESSAGE_ATS)));
    assert_false(point_is_armed(point_of_send(MESSAGE_RTS)));
    assert_int_equal(in_threads(count_firings), 30);
    assert_int_equal(record->counters[0].reached, THREADS * HITS);
}

UNIT(a_survey_and_a_lasting_failure_miss_no_hit)
{
    plan = (plan_t){.survey = true};
    add_fault("pool_exhausted", POINT_MPOOL_GROW)->duration = 100 * SECOND;
    point_activate(&plan, NULL);
    assert_int_equal(in_threads(count_firings), THREADS * HITS);
    assert_int_equal(record->survey.hits[POINT_MPOOL_GROW], THREADS * HITS);
    assert_int_equal(record->survey.pools[0].grown, THREADS * HITS);
    assert_string_equal(record->survey.pools[1].name, "");
}

static atomic_bool is_released;

static void *wait_or_release(void *number)
{
    if (number) {
        point_pass(POINT_MEM_REG, NO_PEER, 0);
        return (void *)(uintptr_t)is_released;
    }
    while (record->counters[0].fired < THREADS - 1) {
        sched_yield();
    }
    is_released = true;
    point_pass(POINT_MEM_DEREG, NO_PEER, 0);
    return NULL;
}

UNIT(paused_threads_go_on_only_once_another_reaches_the_point)
{
    plan = (plan_t){0};
    spec_t *spec = add_fault("pause", POINT_MEM_REG);
    spec->duration = FOREVER;
    spec->until_hit = 1;
    point_set_add(&spec->until_points, POINT_MEM_DEREG);
    point_activate(&plan, NULL);
    assert_int_equal(in_threads(wait_or_release), THREADS - 1);
}

static pointer_map_t map;
static char keys[THREADS][KEYS];

static void *fill_map(void *number)
{
    uintptr_t own = (uintptr_t)number, found = 0;

    for (size_t i = 0; i < KEYS; i++) {
        const void *entry = pointer_map_get(&map, &keys[own][i], sizeof(pointer_node_t));
        const pointer_node_t *other = pointer_map_find(&map, &keys[(own + 1) % THREADS][i]);
        found += pointer_map_find(&map, &keys[own][i]) == entry &&
                 (!other || other->key == &keys[(own + 1) % THREADS][i]);
    }
    return (void *)found;
}

UNIT(the_map_is_read_while_it_grows)
{
    size_t count = 0;

    assert_int_equal(in_threads(fill_map), THREADS * KEYS);
    for (const void *entry = NULL; (entry = pointer_map_next(&map, entry));) {
        count++;
    }
    assert_int_equal(count, THREADS * KEYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_the_counters_and_the_cap),
        cmocka_unit_test(a_survey_and_a_lasting_failure_miss_no_hit),
        cmocka_unit_test(paused_threads_go_on_only_once_another_reaches_the_point),
        cmocka_unit_test(the_map_is_read_while_it_grows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
