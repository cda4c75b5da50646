#include "injector/watch/watchpoints.h"

#include "arch/arch.h"
#include "injector/runtime/signals.h"
#include "injector/watch/budget.h"
#include "injector/watch/guard.h"
#include "injector/watch/touches.h"
#include "protocol/watching.h"

#include <errno.h>

enum { SIGNAL_OF_WATCHPOINT = 6 };

static bool on_hit(const siginfo_t *information, ucontext_t *context)
{
    int error = errno;

    if (information->si_code != SIGNAL_OF_WATCHPOINT) {
        return false;
    }
    budget_spend_trap();
    if (guard_lift()) {
        touches_judge_hit((uintptr_t)information->si_addr, arch_position(context));
        guard_restore(0);
    }
    errno = error;
    return true;
}

bool watchpoints_start(void)
{
    bool exist = arch_has_traps && watchpoints_exist();

    if (exist) {
        signals_take_over(SIGTRAP, on_hit);
    }
    return exist;
}

void watchpoints_set(region_t *region)
{
    const uintptr_t ends[REGION_WATCHPOINTS] = {region->start, region->end - 1};

    for (int i = 0; i < REGION_WATCHPOINTS; i++) {
        int watchpoint = watchpoint_open(ends[i], region->use == REGION_RESULT);

        if (watchpoint >= 0) {
            region->watchpoints[region->watchpoint_count++] = watchpoint;
        }
    }
}

void watchpoints_clear(region_t *region)
{
    while (region->watchpoint_count) {
        close(region->watchpoints[--region->watchpoint_count]);
    }
}
