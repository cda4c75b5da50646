#include "injector/runtime/trigger.h"

#include "protocol/hash.h"

#include <fnmatch.h>
#include <string.h>

static step_t step_of(const spec_t *spec, action_t action)
{
    bool refuses = action == ACTION_REFUSE || action == ACTION_REFUSE_ONCE;
    bool needs_size = spec->min_size > 0 || spec->max_size != UINT64_MAX;
    return refuses && !needs_size ? STEP_BEFORE_PACK : STEP_AFTER_PACK;
}

/* A glob that is not absolute may match from any folder on. */
static bool matches_path(const char *glob, const char *path)
{
    while (path && fnmatch(glob, path, 0) != 0) {
        path = *glob == '/' ? NULL : strchr(path, '/');
        path += path != NULL;
    }
    return path != NULL;
}

bool trigger_accepts(const spec_t *spec, const hit_t *hit, int32_t rank, int32_t thread)
{
    if (!point_set_has(&spec->points, hit->point)) {
        return false;
    }
    const fault_t *fault = fault_at(spec->fault);
    action_t action = fault->action;
    if (action == ACTION_CONFIGURE) { /* the hit's size is UCX's minor release */
        return hit->size >= fault->oldest_ucx &&
               (!fault->newest_ucx || hit->size <= fault->newest_ucx);
    }
    return !(hit->unable & ACTION_BIT(action)) &&
           (hit->step == STEP_WHOLE || hit->step == step_of(spec, action)) &&
           rank_set_has(&spec->ranks, rank) &&
           (action == ACTION_SILENCE || rank_set_has(&spec->peers, hit->peer)) &&
           (!*spec->path ||
            matches_path(spec->path + (strncmp(spec->path, "./", 2) ? 0 : 2), hit->path)) &&
           (spec->thread == ANY_THREAD || spec->thread == thread) && hit->size >= spec->min_size &&
           hit->size <= spec->max_size &&
           (!spec->name[0] || (hit->name && fnmatch(spec->name, hit->name, 0) == 0));
}

uint64_t trigger_random(const spec_t *spec, uint64_t seed, int32_t rank, point_t point,
                        uint64_t number)
{
    /* Hashing the names is a tenth of a firing's cost, and most firings are like the last. */
    static _Thread_local struct {
        uint64_t start, names, hash;
    } last;
    uint64_t start = hash_mix(hash_mix(0, seed), (uint64_t)rank);
    uint64_t names = ((uint64_t)spec->fault + 1) << 32 | point;

    if (last.start != start || last.names != names) {
        last.hash =
            hash_text(hash_text(start, fault_at(spec->fault)->name), point_info(point)->name);
        last.start = start;
        last.names = names;
    }
    return hash_mix(last.hash, number);
}

bool trigger_selects(const spec_t *spec, uint64_t seed, int32_t rank, point_t point,
                     uint64_t number)
{
    if (number <= spec->after) {
        return false;
    }
    uint64_t counted = number - spec->after;
    if ((spec->nth.count && !number_list_has(&spec->nth, counted)) ||
        (spec->every && counted % spec->every != 0)) {
        return false;
    }
    if (spec->senders.count && !spec->nth.count && counted > spec->senders.count) {
        return false;
    }
    return spec->probability >= 1 ||
           hash_fraction(trigger_random(spec, seed, rank, point, number)) < spec->probability;
}

int32_t trigger_sender(const spec_t *spec, uint64_t number)
{
    uint64_t counted = number - spec->after, position = spec->nth.count ? 0 : counted - 1;

    while (position < spec->nth.count && spec->nth.items[position] != counted) {
        position++;
    }
    return spec->senders.count ? (int32_t)spec->senders.items[position % spec->senders.count] : -1;
}
