/* What happens as the library loads, before the program's main(). */
#include "injector/files/changes.h"
#include "injector/modules/list.h"
#include "injector/mpi/operation.h"
#include "injector/mpi/weak.h"
#include "injector/places/places.h"
#include "injector/process/attach.h"
#include "injector/process/handover.h"
#include "injector/process/sanitizers.h"
#include "injector/process/skew.h"
#include "injector/runtime/identity.h"
#include "injector/runtime/point.h"
#include "injector/watch/watch.h"

#define FIU_ENABLE 1
#include <fiu-control.h>
#include <fiu.h>
#include <stdlib.h>

/* libfiu holds its lock here, so a pause is ruled out. It passes the pattern
 * that was enabled, which is the SPEC's own `name`. */
static int decide(const char *pattern, int *failnum, void **failinfo, unsigned *flags)
{
    static _Thread_local bool inside;
    firing_t firing = {0};

    (void)flags;
    if (inside) {
        return 0;
    }
    inside = true;
    if (rank_attach()) {
        point_hit(&(hit_t){.point = POINT_FIU,
                           .peer = NO_PEER,
                           .name = pattern,
                           .unable = ACTION_BIT(ACTION_PAUSE)},
                  &firing);
    }
    inside = false;

    const effect_t *failure = firing_for(&firing, ACTION_FAIL);
    if (failure) {
        *failnum = 1;
        *failinfo = (void *)(intptr_t)failure->error_number;
    }
    return failure != NULL;
}

/* Puts the plan's `fiu` SPECs in charge of the libfiu points that they name. */
static void drive_libfiu(const plan_t *plan)
{
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        const spec_t *spec = &plan->specs[i];

        if (point_set_has(&spec->points, POINT_FIU) && spec->name[0]) {
            fiu_init(0);
            fiu_enable_external(spec->name, 1, NULL, 0, decide);
        }
    }
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
    operations_use(module_list);
    changes_start();
    weak_references_clear();
    handover_if_launcher(argc, argv);
    identity_forget_outer_job();

    const plan_t *plan = attach_prepare();
    if (plan) {
        sanitizers_start();
        drive_libfiu(plan);
        watch_start(plan);
        places_start(plan);
        skew_start(plan, getenv(ENV_SKEW));
    }
}
