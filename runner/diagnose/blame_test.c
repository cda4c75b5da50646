#include "runner/diagnose/blame.h"

#include "protocol/hash.h"
#include "runner/base/files.h"
#include "runner/base/unit.h"
#include "runner/diagnose/waiting.h"
#include "runner/watch/records.h"

enum { WORLD = 1, MANY = 20000 };

static void add_prober(snapshots_t *list, int32_t peer)
{
    int32_t rank = (int32_t)list->count;
    snapshot_t *snapshot = APPEND(list->items, list->count);

    snapshot->rank.state = STATE_WAITING;
    snapshot->rank.head.rank = rank;
    *APPEND(snapshot->comms, snapshot->count.comms) =
        (comm_entry_t){.handle = WORLD, .id = WORLD, .rank = rank};
    *APPEND(snapshot->threads, snapshot->count.threads) =
        (thread_entry_t){.tid = 1, .call = CALL_MPI_Probe, .object = WORLD, .peer = peer};
}

UNIT(only_the_cycle_at_the_end_of_a_long_chain_is_blamed)
{
    snapshots_t list = {0};
    scene_t scene = {.stop = STOP_HANG};

    for (int32_t rank = 0; rank < MANY; rank++) {
        add_prober(&list, rank + 1 < MANY ? rank + 1 : rank - 1);
    }
    scene_index(&scene, &list, MANY);
    blame_t blame = blame_assign(&scene);
    for (int32_t rank = 0; rank < MANY; rank++) {
        assert_int_equal(blame.causes[rank], rank < MANY - 2 ? CAUSE_NONE : CAUSE_DEADLOCK);
    }
    blame_clear(&blame);
    scene_clear(&scene);
    snapshots_clear(&list);
}

UNIT(a_send_awaits_a_reply_only_if_its_rts_may_have_left)
{
    snapshots_t list = {0};
    scene_t scene = {.stop = STOP_HANG};
    const op_entry_t send = {.request = 1, .kind = OP_SEND, .peer = 1};

    add_prober(&list, 1);
    add_prober(&list, 0);
    scene_index(&scene, &list, 2);
    assert_int_equal(wait_for_op(&scene, 0, &send).awaiting, AWAIT_RESOURCES);
    list.items[0].rank.head.sent[MESSAGE_RTS] = 1; /* and it has dropped out of the history */
    assert_int_equal(wait_for_op(&scene, 0, &send).awaiting, AWAIT_REPLY);
    scene_clear(&scene);
    snapshots_clear(&list);
}

static cause_t cause_of_barrier(bool has_queued_send)
{
    snapshots_t list = {0};
    scene_t scene = {.stop = STOP_HANG};

    for (size_t rank = 0; rank < 2; rank++) {
        add_prober(&list, NO_PEER);
        list.items[rank].threads[0].call = CALL_MPI_Barrier;
    }
    if (has_queued_send) {
        *APPEND(list.items[0].ops, list.items[0].count.ops) =
            (op_entry_t){.request = 1, .kind = OP_SEND, .peer = 1};
    }
    scene_index(&scene, &list, 2);
    blame_t blame = blame_assign(&scene);
    cause_t cause = blame.cause;
    blame_clear(&blame);
    scene_clear(&scene);
    snapshots_clear(&list);
    return cause;
}

UNIT(a_collective_behind_a_stuck_send_is_not_called_mismatched)
{
    assert_int_equal(cause_of_barrier(false), CAUSE_MISMATCHED_COLLECTIVE);
    assert_int_equal(cause_of_barrier(true), CAUSE_BLOCKED_LINK);
}

/* Runs under ASan, which is what notices a bad index. */
UNIT(damaged_records_are_refused_or_diagnosed)
{
    size_t size, diagnosed = 0;
    g_autofree char *sample = file_read("bats/formats/1/run/" RECORDS_FILE, 1 << 20, &size);
    schedule_t schedule;

    assert_non_null(sample);
    schedule_init(&schedule);
    for (uint64_t seed = 0; seed < 300; seed++) {
        g_autofree char *data = g_memdup2(sample, size);
        g_autoptr(result_t) result = g_new0(result_t, 1);
        snapshots_t list = {0};
        scene_t scene = {.schedule = &schedule, .run_dir = "/nonexistent", .stop = STOP_HANG};
        problem_t problem;

        for (uint64_t i = 0; i < seed % 24; i++) {
            data[hash_mix(seed, i) % size] = (char)hash_mix(i, seed);
        }
        if (snapshots_parse(data, size - (seed % 50 == 49), &list, &problem)) {
            scene_index(&scene, &list, 0);
            result->verdict = VERDICT_HANG;
            explain_waiting(&scene, result);
            assert_true(g_str_has_prefix(result->explanation, "hang"));
            scene_clear(&scene);
            diagnosed++;
        }
        snapshots_clear(&list);
    }
    assert_in_range(diagnosed, 30, 299);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_cycle_at_the_end_of_a_long_chain_is_blamed),
        cmocka_unit_test(a_send_awaits_a_reply_only_if_its_rts_may_have_left),
        cmocka_unit_test(a_collective_behind_a_stuck_send_is_not_called_mismatched),
        cmocka_unit_test(damaged_records_are_refused_or_diagnosed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
