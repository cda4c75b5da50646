#include "injector/ucx/pools.h"
#include "injector/places/heap.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"

#include <stdlib.h>
#include <string.h>
#include <ucs/datastruct/mpool.h>

enum { QUARANTINE = 8, POISONED_BYTES = 512, POISON = 0xa5, SHUFFLE_DEPTH = 32 };

typedef struct {
    ucs_mpool_elem_t *element;
    unsigned char saved[POISONED_BYTES];
} quarantined_t;

typedef struct {
    pointer_node_t node;
    bool lives;
    unsigned oldest, count;
    quarantined_t *quarantine;
} pool_t;

static pointer_map_t pools;

/* Growing a pool also passes the window; only a return counts. */
static _Thread_local const ucs_mpool_elem_t *returning;

/* Only the size of an element has the same place in every release. */
static const char *name_of(const ucs_mpool_t *mp)
{
    return REAL(ucs_mpool_name)((ucs_mpool_t *)mp);
}

static size_t poisoned_bytes(const ucs_mpool_t *mp)
{
    size_t size = (unsigned)mp->data->elem_size - sizeof(ucs_mpool_elem_t);
    return size < POISONED_BYTES ? size : POISONED_BYTES;
}

/* Objects are initialised once and keep state while free, so the bytes under
 * the poison are put back. */
static void release_oldest(pool_t *pool, ucs_mpool_t *mp)
{
    quarantined_t *held = &pool->quarantine[pool->oldest];
    unsigned char *object = (unsigned char *)(held->element + 1);

    for (size_t i = 0; i < poisoned_bytes(mp); i++) {
        if (object[i] != POISON) {
            ending_corrupt("an object of pool %s was written to at offset %zu "
                           "after its return",
                           name_of(mp), i);
        }
    }
    memcpy(object, held->saved, poisoned_bytes(mp));
    held->element->next = mp->freelist;
    mp->freelist = held->element;
    pool->oldest = (pool->oldest + 1) % QUARANTINE;
    pool->count--;
}

static void quarantine(pool_t *pool, ucs_mpool_t *mp, ucs_mpool_elem_t *element)
{
    if (!pool->quarantine) {
        pool->quarantine = heap_take(QUARANTINE * sizeof(quarantined_t));
    }
    if (pool->count == QUARANTINE) {
        release_oldest(pool, mp);
    }
    quarantined_t *held = &pool->quarantine[(pool->oldest + pool->count++) % QUARANTINE];
    held->element = element;
    element->mpool = NULL; /* a second return then names no pool */
    memcpy(held->saved, element + 1, poisoned_bytes(mp));
    memset(element + 1, POISON, poisoned_bytes(mp));
}

bool pool_created(const uintptr_t *arguments)
{
    /* Not from malloc: a pool may grow inside a memory hook. */
    pool_t *pool = pointer_map_find(&pools, (void *)arguments[0]);

    pool = pool ? pool : pointer_map_add(&pools, (void *)arguments[0], heap_take(sizeof(*pool)));
    pool->lives = true;
    return false;
}

/* A quarantine must never be why a pool grows or reports empty. */
bool pool_refilled(const uintptr_t *arguments)
{
    ucs_mpool_t *mp = (ucs_mpool_t *)arguments[0];
    pool_t *pool = pointer_map_find(&pools, mp);
    bool refills = pool && pool->count > 0;

    while (pool && pool->count > 0) {
        release_oldest(pool, mp);
    }
    return refills;
}

bool pool_destroyed(const uintptr_t *arguments)
{
    pool_t *pool = pointer_map_find(&pools, (void *)arguments[0]);
    pool_refilled(arguments);
    if (pool) {
        pool->lives = false;
    }
    return false;
}

static bool fires(point_t point, const ucs_mpool_t *mp, uint64_t size, firing_t *firing)
{
    return point_hit(&(hit_t){.point = point, .peer = NO_PEER, .size = size, .name = name_of(mp)},
                     firing);
}

bool pool_cannot_grow(const uintptr_t *arguments)
{
    firing_t firing;
    return fires(POINT_MPOOL_GROW, (ucs_mpool_t *)arguments[0], arguments[1], &firing);
}

static void insert_deep(ucs_mpool_t *mp, ucs_mpool_elem_t *element, uint64_t depth)
{
    ucs_mpool_elem_t **place = &mp->freelist;
    while (depth-- > 0 && *place) {
        place = &(*place)->next;
    }
    element->next = *place;
    *place = element;
}

bool pool_takes_return(const uintptr_t *arguments)
{
    static _Thread_local bool repeating;
    ucs_mpool_t *mp = (ucs_mpool_t *)arguments[0];
    ucs_mpool_elem_t *element = (ucs_mpool_elem_t *)arguments[1];
    pool_t *pool = pointer_map_find(&pools, mp);
    firing_t firing;

    /* A free object's header holds its successor where the pool should be. */
    if (!pool || !pool->lives) {
        if (point_plan_has(ACTION_RACE) || point_plan_has(ACTION_POISON) ||
            point_plan_has(ACTION_SHUFFLE)) {
            ending_corrupt("double return: an object that is already free was "
                           "returned to its pool");
        }
        return false;
    }
    returning = element;
    if (repeating || !point_is_armed(POINT_MPOOL_PUT) || !fires(POINT_MPOOL_PUT, mp, 0, &firing)) {
        return false;
    }
    if (firing_for(&firing, ACTION_DUPLICATE)) {
        repeating = true;
        REAL(ucs_mpool_put)(element + 1);
        REAL(ucs_mpool_put)(element + 1);
        repeating = false;
    } else if (firing_for(&firing, ACTION_POISON)) {
        quarantine(pool, mp, element);
    } else {
        insert_deep(mp, element, 1 + firing.random % SHUFFLE_DEPTH);
    }
    returning = NULL;
    return true;
}

/* A second cursor goes at half the speed, and meets the first only in a cycle. */
static void check_list(const ucs_mpool_t *mp, const ucs_mpool_elem_t *element)
{
    const ucs_mpool_elem_t *behind = mp->freelist;
    size_t steps = 0;

    for (const ucs_mpool_elem_t *free_one = mp->freelist; free_one; free_one = free_one->next) {
        if (free_one == element) {
            ending_corrupt("double return: the object is already on the free list of pool %s",
                           name_of(mp));
        }
        if (free_one->next == behind) {
            ending_corrupt("the free list of pool %s has a cycle", name_of(mp));
        }
        behind = ++steps % 2 ? behind : behind->next;
    }
}

bool pool_in_window(const uintptr_t *arguments)
{
    const ucs_mpool_t *mp = (ucs_mpool_t *)arguments[0];
    const ucs_mpool_elem_t *element = (ucs_mpool_elem_t *)arguments[1];
    firing_t firing;

    if (element != returning) {
        return false;
    }
    returning = NULL;
    if (fires(POINT_MPOOL_WINDOW, mp, 0, &firing)) {
        /* UCX's next store undoes whatever another thread did meanwhile. */
        if (*(ucs_mpool_elem_t *const volatile *)&mp->freelist != element->next) {
            ending_corrupt("lost element: another thread changed the free list "
                           "of pool %s during a return",
                           name_of(mp));
        }
        check_list(mp, element);
    }
    return false;
}
