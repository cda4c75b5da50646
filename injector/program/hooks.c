/* The injector's side of the calls in chaos.h. */
#include "injector/mpi/shim.h"
#include "injector/process/attach.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/point.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/worker.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>

enum { SPINS_BEFORE_SLEEP = 256 };

/* Other ranks may still need this one to finish their turn. */
static void serve_others(void)
{
    if (!shim_progress()) {
        workers_progress_own();
    }
}

/* Called at the end of each turn; returns whether there is another. */
EXPORT int chaos_hook_loop(void);
EXPORT int chaos_hook_loop(void)
{
    static uint32_t generation;
    const plan_t *plan = point_plan();

    rank_set_flag(RANK_USES_LOOP);
    if (!plan || !plan->looping) {
        return 0;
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
            rest_briefly(50 * MICROSECOND);
        }
    }
    bool goes_on = board->generation != generation && attach_next_plan();
    generation = board->generation;
    thread_leave(entry);
    return goes_on;
}

EXPORT void chaos_hook_corrupt(const char *what);
EXPORT void chaos_hook_corrupt(const char *what)
{
    attach_rank();
    ending_wrong_data(what);
}

/* Returns the number to pass to chaos_hook_point(), or -1. */
EXPORT int chaos_hook_register(const char *name);
EXPORT int chaos_hook_register(const char *name)
{
    char full[POINT_NAME_SIZE + 1];

    /* As a SPEC has it: in lower case, and with none of its separators. */
    snprintf(full, sizeof(full), USER_POINT_PREFIX "%s", name);
    for (char *c = full; *c; c++) {
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c)
                    : *c == '/' || *c == '.'   ? *c
                                               : '_');
    }
    if (!attach_rank()) {
        return -1;
    }

    point_t point = point_register(full);
    if (point == POINT_NONE) {
        fprintf(
            stderr,
            "chaos: the point '%s' is left out: a program has at most %d, of 1 to %d characters\n",
            name, MAX_ADDED_POINTS, POINT_NAME_SIZE - (int)sizeof(USER_POINT_PREFIX));
        return -1;
    }
    point_list_added(record->added_points);
    return (int)point;
}

EXPORT int chaos_hook_point(int point, int can_fail);
EXPORT int chaos_hook_point(int point, int can_fail)
{
    firing_t firing;

    if (!point_is_armed((point_t)point) ||
        !point_hit(
            &(hit_t){.point = (point_t)point, .peer = NO_PEER, .unable = can_fail ? 0 : CAN(FAIL)},
            &firing)) {
        return 0;
    }
    errno = firing_for(&firing, ACTION_FAIL)->error_number;
    return 1;
}
