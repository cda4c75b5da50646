#include "injector/ucx/exported.h"

#include "injector/places/places.h"
#include "injector/runtime/point.h"

#include <ucs/datastruct/mpool.h>

static trap_answer_t on_grow(trap_use_t *use, trap_context_t *context)
{
    const char *pool = REAL(ucs_mpool_name)((ucs_mpool_t *)trap_argument(context, 0));
    hit_t hit = {.point = POINT_MPOOL_GROW,
                 .peer = NO_PEER,
                 .size = (unsigned)trap_argument(context, 1),
                 .name = pool};
    firing_t firing;

    (void)use;
    return point_is_armed(hit.point) && point_hit(&hit, &firing) ? trap_return(context, 0)
                                                                 : TRAP_GO_ON;
}

void exported_bind(void)
{
    static atomic_bool is_bound;
    const plan_t *plan = point_plan();
    bool is_wanted = false;

    /* A survey counts the point only as a control, since the trap costs each trial a process. */
    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        is_wanted = is_wanted || (point_set_has(&plan->specs[i].points, POINT_MPOOL_GROW) &&
                                  !plan->specs[i].only_by_fiu);
    }
    if ((is_wanted || (plan && plan->survey && plan->spec_count == 0)) &&
        !(record->head.flags & RANK_INSTRUMENTED) && !atomic_exchange(&is_bound, true)) {
        places_trap_function("ucs_mpool_grow", (trap_use_t){.handler = on_grow});
    }
}
