/* For libFuzzer. Any file of records is refused, or diagnosed with culprits that
 * are ranks of the job. */
#include "runner/diagnose/diagnose.h"
#include "runner/diagnose/history.h"
#include "runner/watch/records.h"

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
        g_autoptr(result_t) result = result_diagnose(&scene);

        result_add_timeline(&scene, result);
        result_add_coverage(&scene, result);
        assert(g_str_has_prefix(result->explanation, verdict_names[result->verdict]));
        EACH (culprit, result->culprits) {
            assert(scene_has_rank(&scene, *culprit));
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
