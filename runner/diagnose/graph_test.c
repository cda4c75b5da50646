#include "runner/diagnose/graph.h"

#include "protocol/hash.h"
#include "runner/base/unit.h"
#include "runner/diagnose/blame.h"

enum { WORLD = 1, MOST_RANKS = 40 };

static bool is_on_cycle(const int32_t *awaited, int32_t np, int32_t rank)
{
    int32_t at = awaited[rank];

    for (int32_t step = 0; step < np && at != rank; step++) {
        at = awaited[at];
    }
    return at == rank;
}

UNIT(in_any_graph_of_waits_exactly_the_ranks_on_cycles_are_blamed)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        int32_t np = 2 + (int32_t)(seed % (MOST_RANKS - 1)), awaited[MOST_RANKS];
        snapshots_t list = {0};
        scene_t scene = {.stop = STOP_HANG};

        for (int32_t rank = 0; rank < np; rank++) {
            snapshot_t *snapshot = PUSH(list);

            awaited[rank] =
                (rank + 1 + (int32_t)(hash_mix(seed, (uint64_t)rank) % (uint64_t)(np - 1))) % np;
            snapshot->rank.state = STATE_WAITING;
            snapshot->rank.head.rank = rank;
            *APPEND(snapshot->comms, snapshot->count.comms) =
                (comm_entry_t){.handle = WORLD, .id = WORLD, .rank = rank};
            *APPEND(snapshot->threads, snapshot->count.threads) = (thread_entry_t){
                .tid = 1, .call = CALL_MPI_Probe, .object = WORLD, .peer = awaited[rank]};
        }
        scene_index(&scene, &list, np);

        blame_t blame = blame_assign(&scene);
        for (int32_t rank = 0; rank < np; rank++) {
            assert_int_equal(blame.causes[rank],
                             is_on_cycle(awaited, np, rank) ? CAUSE_DEADLOCK : CAUSE_NONE);
        }
        blame_clear(&blame);
        scene_clear(&scene);
        snapshots_clear(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_any_graph_of_waits_exactly_the_ranks_on_cycles_are_blamed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
