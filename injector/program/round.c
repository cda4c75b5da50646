#include "injector/program/round.h"

#include "injector/abi/abi.h"
#include "injector/process/attach.h"
#include "injector/runtime/point.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/worker.h"

#include <sched.h>

enum { SPINS_BEFORE_SLEEP = 8 };

/* Other ranks may still need this one to finish their round. */
static void serve_others(void)
{
    if (abi_is_active) {
        abi.progress();
    } else {
        workers_progress_own();
    }
}

bool round_await_next(void)
{
    static uint32_t generation;
    const plan_t *plan = point_plan();

    if (!plan || !plan->looping) {
        return false;
    }

    thread_entry_t *entry = thread_enter(CALL_chaos_loop, 0, NO_PEER, 0);
    record->head.loops_done = generation + 1;
    for (unsigned spins = 1; board->generation == generation && !board->loop_over; spins++) {
        serve_others();
        sched_yield();
        if (spins % SPINS_BEFORE_SLEEP == 0) {
            if (!rank_watcher_lives()) {
                break;
            }
            rest_briefly(20 * MICROSECOND);
        }
    }

    bool goes_on = board->generation != generation && attach_next_plan();
    generation = board->generation;
    thread_leave(entry);
    return goes_on;
}
