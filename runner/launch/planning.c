#include "runner/launch/planning.h"

#include "arch/arch.h"
#include "runner/launch/launcher.h"
#include "runner/launch/libraries.h"
#include "runner/launch/machine.h"
#include "runner/layout/install.h"

#include <stdlib.h>

#define NEEDS_DEBUG_INFO                                                                           \
    "it needs points inside UCX, and this UCX is stripped: install the debug information of "      \
    "libucs, libuct and libucp (Debian: libucx0-dbgsym)"

static const char *why_unavailable(point_t point, const schedule_t *schedule)
{
    unsigned flags = point_info(point)->flags;
    bool is_trapped = flags & POINT_TRAPPED && (schedule->ucx == UCX_SYSTEM || !install_has_ucx());

    if (!arch_has_traps && (is_trapped || point == POINT_THREAD_CODE || point_place(point))) {
        return "it needs traps in the code, which chaos has only on x86-64";
    }
    if (is_trapped) {
        const char *why =
            install_has_ucx() ? NEEDS_DEBUG_INFO ", or use --ucx instrumented" : NEEDS_DEBUG_INFO;

        return libraries_ucx_has_debug_info(schedule) ? NULL : why;
    }
    if ((flags & (POINT_INNER | POINT_PML)) && !install_has_ucx()) {
        return "it needs points inside UCX, and this chaos was built without "
               "the instrumented UCX";
    }
    if ((flags & (POINT_INNER | POINT_PML)) && schedule->ucx == UCX_SYSTEM) {
        return "it needs points inside UCX that only our own build has, and the job runs on "
               "another; --ucx instrumented puts ours in its place";
    }
    /* With --transport verbs the device may be on other hosts only. */
    if (flags & POINT_VERBS && schedule->transport != TRANSPORT_VERBS) {
        g_autofree char *port = machine_verbs_port();
        return port ? NULL : "it needs an RDMA device, and this host has none";
    }
    if (flags & POINT_PML) {
        g_autofree char *stock = machine_stock_components("mpirun");
        return stock ? NULL
                     : "it needs points inside pml/ucx, which were not built "
                       "for the Open MPI on PATH";
    }
    return NULL;
}

const char *points_why_unavailable(const point_set_t *points, const schedule_t *schedule)
{
    const char *reason = NULL;
    for (point_t point = 0; point < point_count(); point++) {
        if (point_set_has(points, point)) {
            const char *why = why_unavailable(point, schedule);
            if (!why) {
                return NULL;
            }
            reason = reason ? reason : why;
        }
    }
    return reason;
}

/* With --fiu, a fault that was not asked for waits with its defaults. */
static void add_fiu_specs(const schedule_t *schedule, plan_t *plan)
{
    for (size_t fault = 0; fault < fault_count() && plan->spec_count < MAX_SPECS; fault++) {
        spec_words_t words = {.fault = fault};
        spec_t *spec = &plan->specs[plan->spec_count];
        problem_t ignored;
        bool is_asked = false;

        for (size_t i = 0; i < schedule->spec_count; i++) {
            is_asked = is_asked || schedule->specs[i].fault == fault;
        }
        spec_complete(&words, false);
        spec_unset(&words, KEY_RANK); /* whoever arms it has chosen the rank */
        if (!is_asked && !spec_takes(fault, KEY_NAME) && spec_key_fits(fault, KEY_RANK) &&
            fault_at(fault)->action != ACTION_PREEMPT && spec_compile(&words, 0, spec, &ignored)) {
            spec->only_by_fiu = true;
            plan->spec_count++;
        }
    }
}

plan_t *schedule_plan(const schedule_t *schedule, problem_t *problem)
{
    plan_t *plan = g_malloc0_n(1, sizeof(*plan));

    plan->magic = PLAN_MAGIC;
    plan->seed = (uint64_t)schedule->seed;
    plan->reserved_ranks =
        launcher_of(schedule)->is_none ? schedule->server != NULL : MAX(schedule->np, 0);
    plan->must_recover = schedule->must_recover == true;
    plan->life = 1;
    plan->tests_stack = schedule->job != NULL;
    plan->fiu = schedule->fiu == true;
    plan->may_ease = schedule->ease != false;
    for (size_t i = 0; i < schedule->spec_count; i++) {
        spec_t *spec = &plan->specs[plan->spec_count++];
        bool compiles =
            spec_compile(&schedule->specs[i], schedule->started_by ? 0 : schedule_ranks(schedule),
                         spec, problem);
        if (compiles && point_set_is_empty(&spec->points)) {
            compiles =
                fail(problem, fault_at(spec->fault)->action == ACTION_SKIP
                                  ? "name a function, as at=FUNC"
                                  : "name one of the program's points, as point=" USER_POINT_PREFIX
                                    "NAME");
        }

        const char *why = compiles ? points_why_unavailable(&spec->points, schedule) : NULL;
        if (why) {
            fail(problem, "unavailable: %s", why);
        }
        if (!compiles || why) {
            fail_within(problem, "%s", fault_at(schedule->specs[i].fault)->name);
            free(plan);
            return NULL;
        }
    }
    if (plan->fiu) {
        add_fiu_specs(schedule, plan);
    }
    point_list_added(plan->added_points);
    return plan;
}
