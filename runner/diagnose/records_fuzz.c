/* For libFuzzer. Any file of records is refused, or diagnosed with culprits that
 * are ranks of the job. */
#include "runner/diagnose/result.h"

#include <assert.h>

/* A larger job only makes each input slow. */
enum { MOST_RANKS = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void diagnose(const snapshots_t *list, stop_t stop)
{
    static const plan_t no_faults;
    schedule_t schedule;
    scene_t scene = {.schedule = &schedule,
                     .plan = &no_faults,
                     .run_dir = "/nonexistent",
                     .stop = stop,
                     .launcher_status = stop == STOP_LAUNCHER_ENDED ? 137 << 8 : 0};

    schedule_init(&schedule);
    schedule.transport = TRANSPORT_SHM;
    schedule.ucx = UCX_SYSTEM;
    scene_index(&scene, list, 0);
    if (scene.np <= MOST_RANKS) {
        OWNED_JSON *result = result_diagnose(&scene);
        result_add_timeline(&scene, result);
        result_add_coverage(&scene, result);
        assert(text_starts_with(get_text(result, "explanation"), get_text(result, "verdict")));
        EACH (culprit, get(result, "culprits")) {
            assert(scene_has_rank(&scene, (int32_t)json_integer_value(culprit)));
        }
    }
    scene_clear(&scene);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    snapshots_t list = {0};
    problem_t problem;

    if (snapshots_parse(data, size, &list, &problem)) {
        diagnose(&list, STOP_HANG);
        diagnose(&list, STOP_LAUNCHER_ENDED);
    }
    snapshots_clear(&list);
    return 0;
}
