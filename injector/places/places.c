#include "injector/places/places.h"

#include "injector/abi/abi.h"
#include "injector/places/modules.h"
#include "injector/places/pausing.h"
#include "injector/runtime/point.h"
#include "injector/runtime/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

static const plan_t *first_plan;

static _Atomic uint64_t placed;

bool places_is_spent(point_t point)
{
    const plan_t *plan = point_plan();
    bool spent = plan && !plan->looping;

    for (uint32_t i = 0; spent && i < plan->spec_count; i++) {
        const spec_t *spec = &plan->specs[i];
        bool has_finished = !rank_set_has(&spec->ranks, rank_self) ||
                            (spec->nth.count && record->counters[i].fired >= spec->nth.count) ||
                            (spec->times && record->counters[i].fired >= spec->times);

        spent = !point_set_has(&spec->until_points, point) &&
                (has_finished || !point_set_has(&spec->points, point));
    }
    return spent;
}

static trap_answer_t on_place(trap_use_t *use, trap_context_t *context)
{
    hit_t hit = {
        .point = (point_t)use->number, .peer = NO_PEER, .unable = use->is_entry ? 0 : CAN(SKIP)};
    int saved_errno = errno;
    meanwhile_t meanwhile;
    firing_t firing;

    /* Attaching calls libc, and every process of the job does, so a place there waits for MPI. */
    if (!rank_is_attached() && (use->data || !rank_attach())) {
        return TRAP_GO_ON;
    }
    meanwhile_begin(&meanwhile);
    point_hit(&hit, &firing);
    if (firing.has_paused) {
        meanwhile_end(&meanwhile, use->address);
    }

    const effect_t *skip = firing_for(&firing, ACTION_SKIP);
    const char *place = point_place(hit.point);
    if (skip && skip->amount != MPI_SUCCESS && abi_is_active &&
        strncmp(place + (*place == 'P'), "MPI_", strlen("MPI_")) == 0) {
        abi_raise((int)skip->amount);
    }
    if (skip) {
        errno = skip->error_number ? skip->error_number : saved_errno;
        return trap_return(context, skip->amount);
    }
    return places_is_spent(hit.point) ? TRAP_DONE : TRAP_GO_ON;
}

static bool trap_place(const loaded_t *module, const char *place, trap_use_t use)
{
    size_t count;
    code_site_t *sites = modules_ask(module, ASK_PLACE, place, 0, &count);
    bool is_set = false;

    for (size_t i = 0; i < count; i++) {
        is_set = trap_set(module->bias, &sites[i], use) || is_set;
    }
    return is_set;
}

static bool is_planned(point_t point)
{
    bool planned = false;

    for (uint32_t i = 0; point_place(point) && i < first_plan->spec_count; i++) {
        const spec_t *spec = &first_plan->specs[i];

        planned = planned || point_set_has(&spec->points, point) ||
                  point_set_has(&spec->until_points, point) ||
                  point_set_has(&spec->since_points, point);
    }
    return planned;
}

static void visit(const loaded_t *module)
{
    for (int i = 0; i < MAX_ADDED_POINTS && *first_plan->added_points[i]; i++) {
        point_t point = point_find(first_plan->added_points[i]);

        if (is_planned(point) && trap_place(module, point_place(point),
                                            (trap_use_t){on_place, strstr(module->path, "/libc.so"),
                                                         .number = (int)point})) {
            placed |= UINT64_C(1) << i;
        }
    }
    places_publish();
}

void places_publish(void)
{
    record->head.placed = placed;
}

/* The loader calls an empty function for debuggers, under its lock, whenever its list changes. */
static trap_answer_t on_loader_event(trap_use_t *use, trap_context_t *context)
{
    static loaded_t *seen;

    (void)use;
    if (_r_debug.r_state == RT_CONSISTENT) {
        modules_visit_new(&seen, visit);
    }
    return context ? trap_return(context, 0) : TRAP_GO_ON;
}

void places_start(const plan_t *plan)
{
    bool has_place = false;

    first_plan = plan;

    for (point_t point = POINT_FIRST_ADDED; point < point_count(); point++) {
        has_place = has_place || is_planned(point);
    }
    if (plan->spec_count || plan->survey) {
        signals_reserve(SIGILL);
    }
    if (has_place) {
        on_loader_event(NULL, NULL);
        trap_set(0, &(code_site_t){.offset = _r_debug.r_brk},
                 (trap_use_t){.handler = on_loader_event});
    }
}

static code_site_t *ask_library(const char *library, question_kind_t kind, const char *text,
                                uintptr_t *bias, size_t *count)
{
    void *function = symbol_find(library);
    struct link_map *map;
    Dl_info found;

    *count = 0;
    if (!function || !dladdr1(function, &found, (void **)&map, RTLD_DL_LINKMAP)) {
        return NULL;
    }
    *bias = map->l_addr;
    return modules_ask(&(loaded_t){.bias = map->l_addr, .path = map->l_name}, kind, text, 0, count);
}

void places_trap_in(const char *library, question_kind_t kind, const char *text, const char *within,
                    trap_use_t use)
{
    uintptr_t bias = 0;
    size_t count;
    const code_site_t *sites = ask_library(library, kind, text, &bias, &count);

    for (size_t i = 0; i < count; i++) {
        if (strncmp(sites[i].name, within, strlen(within)) == 0) {
            trap_set(bias, &sites[i], use);
        }
    }
}

int64_t places_member(const char *library, const char *member)
{
    size_t count;
    const code_site_t *site = ask_library(library, ASK_MEMBER, member, &(uintptr_t){0}, &count);

    return count ? (int64_t)site->offset : -1;
}
