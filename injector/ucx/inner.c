#include "injector/ucx/inner.h"

#include "injector/runtime/ending.h"
#include "injector/runtime/rest.h"
#include "injector/ucx/link.h"
#include "injector/ucx/pools.h"

#include <string.h>

enum { TABLE_VERSION = 1, MAX_TABLES = 4, MAX_TABLE_POINTS = 32 };

/* As ucs/debug/fault.h has it, which only an instrumented UCX installs. */
typedef struct fault_table {
    unsigned version, count;
    const char *const *names;
    volatile uint8_t *gates;
    int (*handler)(const struct fault_table *table, unsigned point, const uintptr_t *arguments);
} fault_table_t;

typedef struct {
    const char *name;
    bool (*handle)(const uintptr_t *arguments);
    point_t gate, also; /* POINT_NONE: always open, as it is on a slow path */
} site_t;

static _Atomic uint64_t missing_until;

static bool fires(point_t point, firing_t *firing)
{
    return point_hit(&(hit_t){.point = point, .peer = NO_PEER}, firing);
}

static bool async_is_missed(const uintptr_t *arguments)
{
    static atomic_bool must_dispatch_next;
    firing_t firing;

    (void)arguments;
    if (clock_now() < missing_until) {
        rest_briefly(100 * MICROSECOND); /* the event comes straight back */
        return true;
    }
    if (atomic_exchange(&must_dispatch_next, false) || !fires(POINT_ASYNC_DISPATCH, &firing)) {
        return false;
    }
    uint64_t duration = firing_for(&firing, ACTION_HOLD)->duration;
    missing_until = clock_after(duration);
    rest_announce_delay(duration);
    must_dispatch_next = true;
    return true;
}

static bool async_replay_waits(const uintptr_t *arguments)
{
    (void)arguments;
    return clock_now() < missing_until;
}

bool inner_garbage_stays(const uintptr_t *arguments)
{
    firing_t firing;
    bool has_garbage = arguments[0];
    return has_garbage && fires(POINT_RCACHE_GC, &firing);
}

static int32_t peer_of(uintptr_t ep)
{
    const link_t *link = pointer_map_find(&links, (void *)ep);
    return link && link->iface ? link->peer : NO_PEER;
}

bool inner_attach_fails(const uintptr_t *arguments)
{
    firing_t firing;
    return point_hit(
        &(hit_t){.point = POINT_MM_ATTACH, .peer = peer_of(arguments[0]), .size = arguments[1]},
        &firing);
}

static bool slot_claimed(const uintptr_t *arguments)
{
    point_pass(POINT_MM_CLAIMED, peer_of(arguments[0]), 0);
    return false;
}

/* Head, tail and read index move together, by whole laps of both values of the
 * owner bit, so the FIFO looks as if that many messages had passed. */
bool inner_fifo_polled(const uintptr_t *arguments)
{
    _Atomic uint64_t *head = (_Atomic uint64_t *)arguments[0];
    _Atomic uint64_t *tail = (_Atomic uint64_t *)arguments[1];
    uint64_t *read_index = (uint64_t *)arguments[2];
    uint64_t lap = 2 * arguments[3], empty = *read_index;
    firing_t firing;

    if (*head != empty || !fires(POINT_MM_DRAINED, &firing)) {
        return false;
    }
    uint64_t age = (uint64_t)firing_for(&firing, ACTION_AGE)->amount / lap * lap;
    /* This fails if a sender has claimed a slot meanwhile. */
    if (atomic_compare_exchange_strong(head, &empty, empty + age)) {
        *read_index += age;
        *tail += age;
    }
    return false;
}

static bool request_returns(const uintptr_t *arguments)
{
    firing_t firing;
    bool has_handle = arguments[0];

    if (fires(POINT_PML_RETURN, &firing) && has_handle) {
        ending_corrupt("a persistent request returns to its free list while "
                       "Fortran handle %d still leads to it",
                       (int)arguments[1]);
    }
    return false;
}

/* A point that is not listed here can only be paused at, by its own name. */
static const site_t sites[] = {
    {"ucs/mpool/init", pool_created, POINT_NONE, POINT_NONE},
    {"ucs/mpool/cleanup", pool_destroyed, POINT_NONE, POINT_NONE},
    {"ucs/mpool/empty", pool_refilled, POINT_NONE, POINT_NONE},
    {"ucs/mpool/grow", pool_cannot_grow, POINT_MPOOL_GROW, POINT_MPOOL_GROW},
    {"ucs/mpool/put", pool_takes_return, POINT_MPOOL_PUT, POINT_MPOOL_WINDOW},
    {"ucs/mpool/put/window", pool_in_window, POINT_MPOOL_WINDOW, POINT_MPOOL_WINDOW},
    {"ucs/async/dispatch", async_is_missed, POINT_ASYNC_DISPATCH, POINT_ASYNC_DISPATCH},
    {"ucs/async/replay", async_replay_waits, POINT_ASYNC_DISPATCH, POINT_ASYNC_DISPATCH},
    {"ucs/rcache/gc", inner_garbage_stays, POINT_RCACHE_GC, POINT_RCACHE_GC},
    {"uct/mm/attach", inner_attach_fails, POINT_MM_ATTACH, POINT_MM_ATTACH},
    {"uct/mm/fifo/claimed", slot_claimed, POINT_MM_CLAIMED, POINT_MM_CLAIMED},
    {"uct/mm/fifo/polled", inner_fifo_polled, POINT_MM_DRAINED, POINT_MM_DRAINED},
    {"pml/persistent/return", request_returns, POINT_PML_RETURN, POINT_PML_RETURN},
};

static struct {
    const fault_table_t *table;
    site_t sites[MAX_TABLE_POINTS];
} bound[MAX_TABLES];
static unsigned bound_count;
static uint32_t loaded_flags;

static int handle(const fault_table_t *table, unsigned index, const uintptr_t *arguments)
{
    unsigned which = 0;
    while (bound[which].table != table) {
        which++;
    }
    const site_t *site = &bound[which].sites[index];
    if (site->handle) {
        return site->handle(arguments);
    }
    point_pass(site->gate, NO_PEER, 0);
    return 0;
}

static site_t site_named(const char *name)
{
    for (size_t i = 0; i < sizeof(sites) / sizeof(*sites); i++) {
        if (strcmp(sites[i].name, name) == 0) {
            return sites[i];
        }
    }
    return (site_t){name, NULL, point_find(name), point_find(name)};
}

/* Called by the constructor of each instrumented library. */
EXPORT void ucs_fault_attach(fault_table_t *table);
EXPORT void ucs_fault_attach(fault_table_t *table)
{
    if (table->version != TABLE_VERSION || table->count > MAX_TABLE_POINTS ||
        bound_count == MAX_TABLES) {
        return;
    }
    site_t *table_sites = bound[bound_count].sites;
    bound[bound_count++].table = table;
    table->handler = handle;
    for (unsigned i = 0; i < table->count; i++) {
        site_t site = table_sites[i] = site_named(table->names[i]);
        if (site.gate != POINT_NONE) {
            point_mirror(&table->gates[i], site.gate, site.also);
            loaded_flags |=
                point_info(site.gate)->flags & POINT_PML ? RANK_HAS_PML_POINTS : RANK_INSTRUMENTED;
        } else if (site.handle) {
            table->gates[i] = 1;
        }
    }
}

void inner_report_tables(void)
{
    rank_set_flag(loaded_flags);
}
