#include "injector/watch/watch.h"

#include "faults/catalogue.h"
#include "injector/runtime/point.h"
#include "injector/runtime/trace.h"
#include "injector/runtime/trial.h"
#include "injector/sites/violation.h"
#include "injector/watch/frees.h"
#include "injector/watch/touches.h"
#include "injector/watch/watchpoints.h"

#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

enum { DEEPEST_STACK = 1 << 30 };

bool watch_planned;
/* With site=, it names the windows to watch, and not the accesses that count. */
static bool spares_sites;
static watch_means_t means = WATCH_MEANS_COUNT; /* which stands for none */

void watch_start(const plan_t *plan)
{
    for (const spec_t *spec = plan->specs; spec < plan->specs + plan->spec_count && !watch_planned;
         spec++) {
        if (fault_at(spec->fault)->action == ACTION_CHECK &&
            point_set_has(&spec->points, POINT_MPI_MEMORY)) {
            watch_planned = true;
            spares_sites = *spec->spared && !*spec->sites;
            means = spec->amount >= 0 ? (watch_means_t)spec->amount : WATCH_BY_KEYS;
            while (means < WATCH_MEANS_COUNT &&
                   !(means == WATCH_BY_WATCHPOINTS ? watchpoints_start() : guard_start(means))) {
                means++;
            }
        }
    }
}

bool watch_spares(uint64_t site)
{
    return (trace_compares_types() && violation_is_spared(POINT_MPI_INIT, site)) ||
           (spares_sites && violation_is_spared(POINT_MPI_MEMORY, site));
}

static bool sees_all(void)
{
    return means == WATCH_BY_KEYS || means == WATCH_BY_PAGES;
}

bool watch_closes_pages(void)
{
    return means == WATCH_BY_PAGES;
}

static void say_what_is_lost(void)
{
    if (!sees_all()) {
        trial_report(NOTES_FILE, "%s",
                     means == WATCH_BY_WATCHPOINTS
                         ? "watch_memory used watchpoints, not whole pages: it saw frees, and "
                           "the first and last byte of two pending buffers at a time, but no "
                           "window and no other thread"
                         : "watch_memory could neither protect pages nor set watchpoints: it saw "
                           "frees, but no load or store");
    }
}

typedef struct {
    uintptr_t address, slot;
} frame_search_t;

static __attribute__((no_sanitize("address"))) _Unwind_Reason_Code
take_frame(struct _Unwind_Context *frame, void *context)
{
    frame_search_t *search = context;
    const uintptr_t *slot = (const uintptr_t *)_Unwind_GetCFA(frame) - 1;

    if ((uintptr_t)slot <= search->address) {
        return _URC_NO_REASON;
    }
    search->slot = *slot == _Unwind_GetIP(frame) ? (uintptr_t)slot : 0;
    return _URC_NORMAL_STOP;
}

/* A function returns by loading its return address, so that is watched beside its buffer. */
static region_t *watch_frame(const region_t *buffer)
{
    frame_search_t search = {buffer->start, 0};

    if (buffer->start - (uintptr_t)__builtin_frame_address(0) < DEEPEST_STACK) {
        _Unwind_Backtrace(take_frame, &search);
    }
    return search.slot ? regions_add(&(region_t){.use = REGION_RETURN,
                                                 .base = search.slot,
                                                 .size = sizeof(search.slot),
                                                 .call = buffer->call,
                                                 .site = buffer->site})
                       : NULL;
}

region_t *watch_add(region_t region)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, say_what_is_lost);
    frees_follow();
    guard_prepare();

    region_t *own = regions_add(&region);

    if (!own || region.is_for_frees) {
        limits_note_met(region.asker, own ? LIMIT_TIME : LIMIT_ROOM);
    } else {
        own->lapses = guard_lapses();
        limits_note_watched(own->asker);
        if (!own->is_whole) {
            limits_note_met(own->asker, sees_all() ? LIMIT_SIZE : LIMIT_MEANS);
        }
    }
    if (region.is_for_frees) {
        return own;
    }
    if (region.use == REGION_WINDOW && !(own && own->is_whole)) {
        trace_count_blind_spot(1);
    } else if (own && region.use != REGION_WINDOW && sees_all()) {
        own->frame = watch_frame(own);
    } else if (own && means == WATCH_BY_WATCHPOINTS) {
        watchpoints_set(own);
    }
    return own;
}

void watch_remove(region_t *region)
{
    if (region) {
        CHARGED;

        if (!region->is_for_frees && region->lapses != guard_lapses()) {
            limits_note_met(region->asker, LIMIT_TRAPS);
        }
        if (region->frame) {
            regions_remove(region->frame);
        }
        watchpoints_clear(region);
        regions_remove(region);
    }
}

void watch_free(const void *memory, const char *call, uint64_t site)
{
    if (regions_count()) {
        touches_judge_free((uintptr_t)memory, 1, call, site);
    }
}
