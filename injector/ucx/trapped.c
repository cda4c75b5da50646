#include "injector/ucx/trapped.h"

#include "injector/places/places.h"
#include "injector/runtime/point.h"
#include "injector/runtime/rank.h"
#include "injector/ucx/inner.h"
#include "injector/ucx/pools.h"

#include <ucs/datastruct/mpool.h>
#include <ucs/type/status.h>

/* A function of each library. */
#define UCS "ucs_mpool_grow"
#define UCT "uct_md_open"
#define UCP "ucp_init_version"

static int64_t read_index, fifo_control, fifo_mask, fifo_head, fifo_tail, garbage_list;
static _Thread_local const void *closing_rcache;

static trap_answer_t go_on(const trap_use_t *use)
{
    return places_is_spent((point_t)use->number) ? TRAP_DONE : TRAP_GO_ON;
}

static trap_answer_t on_pass(trap_use_t *use, trap_context_t *context)
{
    (void)context;
    point_pass((point_t)use->number, NO_PEER, 0);
    return go_on(use);
}

static trap_answer_t on_grow(trap_use_t *use, trap_context_t *context)
{
    (void)use;
    pool_created((uintptr_t[]){trap_argument(context, 0)}); /* it can have no element before */
    return point_is_armed(POINT_MPOOL_GROW) &&
                   pool_cannot_grow((uintptr_t[]){trap_argument(context, 0),
                                                  (unsigned)trap_argument(context, 1)})
               ? trap_return(context, 0)
               : TRAP_GO_ON;
}

/* A return stores the list's head in the element, and then the element in the pool. Only before the
 * second do both hold the same. */
static trap_answer_t on_store(trap_use_t *use, trap_context_t *context)
{
    ucs_mpool_t *pool = (ucs_mpool_t *)trap_store_target(use, context);
    ucs_mpool_elem_t *element = trap_store_value(use, context), *head = pool->freelist;
    const uintptr_t arguments[] = {(uintptr_t)pool, (uintptr_t)element};

    if (!element || element->next != head) {
        return TRAP_GO_ON;
    }
    element->mpool = pool;
    trap_mute(false); /* so that the returns of double_put are checked too */
    if (pool_takes_return(arguments)) {
        return trap_skip(use, context);
    }
    element->next = head;
    pool_in_window(arguments);
    return TRAP_GO_ON;
}

static trap_answer_t on_empty_pool(trap_use_t *use, trap_context_t *context)
{
    (void)use;
    pool_refilled((uintptr_t[]){trap_argument(context, 0)});
    return TRAP_GO_ON;
}

static trap_answer_t on_cleanup(trap_use_t *use, trap_context_t *context)
{
    (void)use;
    pool_destroyed((uintptr_t[]){trap_argument(context, 0)});
    return TRAP_GO_ON;
}

static trap_answer_t on_attach(trap_use_t *use, trap_context_t *context)
{
    return inner_attach_fails((uintptr_t[]){trap_argument(context, 0), trap_argument(context, 2)})
               ? trap_return(context, UCS_ERR_SHMEM_SEGMENT)
               : go_on(use);
}

/* A poll finds the FIFO drained if the one before has taken a message. */
static trap_answer_t on_poll(trap_use_t *use, trap_context_t *context)
{
    static _Thread_local uint64_t last_read;
    uintptr_t iface = trap_argument(context, 0), control = *(uintptr_t *)(iface + fifo_control);
    const uint64_t *index = (const uint64_t *)(iface + read_index);

    if (*index && *index != last_read) {
        inner_fifo_polled((uintptr_t[]){control + fifo_head, control + fifo_tail, (uintptr_t)index,
                                        *(unsigned *)(iface + fifo_mask) + 1});
        last_read = *index;
    }
    return go_on(use);
}

static trap_answer_t on_rcache_destroy(trap_use_t *use, trap_context_t *context)
{
    (void)use;
    closing_rcache = (const void *)trap_argument(context, 0);
    return TRAP_GO_ON;
}

static trap_answer_t on_collect(trap_use_t *use, trap_context_t *context)
{
    uintptr_t rcache = trap_argument(context, 0), *list = (uintptr_t *)(rcache + garbage_list);

    return (const void *)rcache != closing_rcache &&
                   inner_garbage_stays((uintptr_t[]){*list != (uintptr_t)list})
               ? trap_return(context, 0)
               : go_on(use);
}

static bool find_fifo(void)
{
    return (read_index = places_member(UCT, "uct_mm_iface.read_index")) >= 0 &&
           (fifo_control = places_member(UCT, "uct_mm_iface.recv_fifo_ctl")) >= 0 &&
           (fifo_mask = places_member(UCT, "uct_mm_iface.fifo_mask")) >= 0 &&
           (fifo_head = places_member(UCT, "uct_mm_fifo_ctl.head")) >= 0 &&
           (fifo_tail = places_member(UCT, "uct_mm_fifo_ctl.tail")) >= 0;
}

static bool find_rcache(void)
{
    return (garbage_list = places_member(UCS, "ucs_rcache.gc_list")) >= 0;
}

static bool poisons(void)
{
    return point_plan_has(ACTION_POISON);
}

/* With an offset, a place needs no debug information. */
static const struct {
    point_t point;
    const char *library, *place, *within;
    trap_answer_t (*handler)(trap_use_t *use, trap_context_t *context);
    bool (*is_ready)(void);
} traps[] = {
    {POINT_MPOOL_GROW, UCS, "ucs_mpool_grow+0", "", on_grow, NULL},
    {POINT_MPOOL_PUT, UCS, "ucs_mpool_put_inline", "", on_store, NULL},
    {POINT_MPOOL_PUT, UCT, "ucs_mpool_put_inline", "", on_store, NULL},
    {POINT_MPOOL_PUT, UCP, "ucs_mpool_put_inline", "", on_store, NULL},
    {POINT_MPOOL_PUT, UCS, "ucs_mpool_get_grow+0", "", on_empty_pool, poisons},
    {POINT_MPOOL_PUT, UCS, "ucs_mpool_is_empty+0", "", on_empty_pool, poisons},
    {POINT_MPOOL_PUT, UCS, "ucs_mpool_cleanup+0", "", on_cleanup, poisons},
    {POINT_RCACHE_GC, UCS, "ucs_rcache_destroy+0", "", on_rcache_destroy, NULL},
    {POINT_RCACHE_GC, UCS, "ucs_rcache_check_gc_list+0", "", on_collect, find_rcache},
    {POINT_MM_ATTACH, UCT, "uct_mm_ep_attach_remote_seg+0", "uct_mm_ep_attach_remote_seg+",
     on_attach, NULL},
    {POINT_MM_CLAIMED, UCT, "uct_am_short_fill_data", "uct_mm_", on_pass, NULL},
    {POINT_MM_CLAIMED, UCT, "uct_mm_ep_get_remote_seg", "uct_mm_ep_am_", on_pass, NULL},
    {POINT_MM_DRAINED, UCT, "uct_mm_iface_progress+0", "uct_mm_iface_progress+", on_poll,
     find_fifo},
    {POINT_PROGRESS_GUARD, UCP, "ucs_callbackq_dispatch", "ucp_worker_progress+", on_pass, NULL},
    {POINT_FLUSH_PROGRESS, UCP, "ucp_ep_flush_progress+0", "", on_pass, NULL},
};

static bool is_named(const plan_t *plan, point_t point)
{
    bool named = false;

    for (const spec_t *spec = plan->specs; spec < plan->specs + plan->spec_count; spec++) {
        named = named || (!spec->only_by_fiu && (point_set_has(&spec->points, point) ||
                                                 point_set_has(&spec->until_points, point) ||
                                                 point_set_has(&spec->since_points, point)));
    }
    return named;
}

/* A survey counts the growth of pools only as a control, since a trap costs each trial a process.
 */
static bool is_wanted(const plan_t *plan, point_t point)
{
    return is_named(plan, point) ||
           (point == POINT_MPOOL_PUT && is_named(plan, POINT_MPOOL_WINDOW)) ||
           (point == POINT_MPOOL_GROW &&
            (is_wanted(plan, POINT_MPOOL_PUT) || (plan->survey && plan->spec_count == 0)));
}

void trapped_bind(void)
{
    static atomic_bool is_bound;
    const plan_t *plan = point_plan();

    if (!plan || record->head.flags & RANK_INSTRUMENTED || atomic_exchange(&is_bound, true)) {
        return;
    }
    for (size_t i = 0; i < sizeof(traps) / sizeof(*traps); i++) {
        if (is_wanted(plan, traps[i].point) && (!traps[i].is_ready || traps[i].is_ready())) {
            places_trap_in(
                traps[i].library, traps[i].handler == on_store ? ASK_STORES : ASK_PLACE,
                traps[i].place, traps[i].within,
                (trap_use_t){.handler = traps[i].handler, .number = (int)traps[i].point});
        }
    }
}
