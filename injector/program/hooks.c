/* The injector's side of the calls in chaos.h. */
#include "injector/program/round.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/point.h"
#include "injector/runtime/thread.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

/* Called at the end of each round; returns whether there is another. */
EXPORT int chaos_hook_loop(void);
EXPORT int chaos_hook_loop(void)
{
    rank_set_flag(RANK_USES_LOOP);
    return round_await_next();
}

EXPORT void chaos_hook_corrupt(const char *what);
EXPORT void chaos_hook_corrupt(const char *what)
{
    rank_attach();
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
    if (!rank_attach()) {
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
