#include "injector/shmem/audit.h"

#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/trace.h"
#include "injector/watch/watch.h"
#include "protocol/hash.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>

enum { SYMMETRIC_MEMORY = 1 }; /* the window's id */

/* A buffer that a call which does not block owns until its context is quiet, or a block of the
 * symmetric heap. */
typedef struct watched {
    uint64_t context, block;
    region_t *region;
    struct watched *next;
} watched_t;

typedef struct {
    pointer_node_t node;
    _Atomic int64_t calls;
} set_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static watched_t *buffers, *blocks;
static byte_run_t static_data;
static bool is_tracing;

static bool is_named(const shmem_call_t *call, const char *part)
{
    return strstr(call_name(call->row.call), part) != NULL;
}

static bool has_context(const shmem_call_t *call)
{
    return is_named(call, "shmem_ctx_");
}

/* A program that names SHMEM_CTX_DEFAULT has a copy of this variable, which then counts. */
extern __attribute__((weak, visibility("default"))) uint64_t oshmem_ctx_default;

static uint64_t default_context(void)
{
    static void *_Atomic loaded_later;

    return &oshmem_ctx_default
               ? oshmem_ctx_default
               : *(uint64_t *)(loaded_later ? loaded_later
                                            : symbol_need("oshmem_ctx_default", &loaded_later));
}

/* 0 is the default one. */
static int32_t context_of(const shmem_call_t *call)
{
    return has_context(call) && call->words[0] != default_context()
               ? (int32_t)(hash_mix(0, call->words[0]) >> 33 | 1)
               : 0;
}

/* Static data lies elsewhere in each PE, and the symmetric heap at the same address. */
static int64_t place_of(uint64_t address)
{
    return (int64_t)address -
           ((int64_t)address >= static_data.start && (int64_t)address < static_data.end
                ? static_data.start
                : 0);
}

static trace_event_t event_of(trace_kind_t kind, const shmem_call_t *call, uint8_t flags)
{
    return (trace_event_t){.kind = (uint8_t)kind,
                           .call = call->row.call,
                           .site = call->site,
                           .object = SYMMETRIC_MEMORY,
                           .rank = rank_self - rank_first,
                           .peer = TRACE_ANY,
                           .tag = context_of(call),
                           .flags = flags | (watch_spares(call->site) ? TRACED_SPARED : 0)};
}

static bool fires(const shmem_call_t *call, point_t point, uint64_t size)
{
    firing_t firing;

    return point_is_armed(point) &&
           point_hit(&(hit_t){.point = point,
                              .peer = NO_PEER,
                              .size = size,
                              .site = call->site,
                              .call = call_name(call->row.call),
                              .joint_number = point == POINT_MPI_INIT},
                     &firing) &&
           firing_for(&firing, ACTION_CHECK);
}

static void watch(watched_t **list, const shmem_call_t *call, region_t region)
{
    region.call = call->row.call;
    region.site = call->site;
    region.asker = site_visited();
    if (!region.size || !region.base || !fires(call, POINT_MPI_MEMORY, region.size)) {
        trace_count_blind_spot(region.use == REGION_WINDOW);
        return;
    }
    if (region.use != REGION_WINDOW && !budget_affords_buffer(call->site)) {
        limits_note_met(region.asker, LIMIT_TIME);
        return;
    }

    CHARGED;
    watched_t *watched = allocate(sizeof(*watched));

    pthread_mutex_lock(&lock);
    *watched = (watched_t){(uint64_t)context_of(call), region.base, watch_add(region), *list};
    *list = watched;
    pthread_mutex_unlock(&lock);
}

static void watch_symmetric(const shmem_call_t *call, uint64_t start, uint64_t size)
{
    watch(&blocks, call,
          (region_t){.use = REGION_WINDOW,
                     .base = start,
                     .size = size,
                     .window = SYMMETRIC_MEMORY,
                     .owner = rank_self - rank_first,
                     .origin = start - (uint64_t)place_of(start)});
}

/* With `is_all`, the whole list; otherwise the buffers of one context, or one block. */
static void release(watched_t **list, uint64_t which, bool is_all)
{
    pthread_mutex_lock(&lock);
    for (watched_t **link = list, *watched; (watched = *link);) {
        if (is_all || (list == &blocks ? watched->block : watched->context) == which) {
            *link = watched->next;
            watch_remove(watched->region);
            free(watched);
        } else {
            link = &watched->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* The program comes first. What the loader makes read-only is left out. */
static int find_static_data(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr;
         segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        int64_t start = (int64_t)(program->dlpi_addr + segment->p_vaddr),
                end = start + (int64_t)segment->p_memsz;

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            static_data = (byte_run_t){start, end};
        } else if (segment->p_type == PT_GNU_RELRO && end > static_data.start) {
            static_data.start = end;
        }
    }
    return 1;
}

static void start(const shmem_call_t *call)
{
    if (static_data.end) {
        return;
    }
    dl_iterate_phdr(find_static_data, NULL);

    bool audits = fires(call, POINT_MPI_INIT, 0);
    is_tracing = audits || watch_is_planned();
    if (is_tracing) {
        trace_event_t event = event_of(TRACE_WINDOW, call, TRACED_PASSIVE);

        event.size = 1;
        trace_open(audits);
        trace_add(event);
    }
    watch_symmetric(call, (uint64_t)static_data.start,
                    (uint64_t)(static_data.end - static_data.start));
}

/* Of a call whose bytes are not traced, only that it may tell its target to go on. */
static uint32_t add_access(const shmem_call_t *call)
{
    shmem_role_t role = call->row.role;
    const uint64_t *words = call->words + has_context(call);
    bool is_block = role == ROLE_PUT || role == ROLE_GET, is_late = is_named(call, "_nbi");
    bool is_atomic = role == ROLE_UPDATE || role == ROLE_FETCH;
    bool writes = role != ROLE_GET && role != ROLE_GET_VALUE &&
                  (role != ROLE_FETCH || is_named(call, "swap"));
    bool reads = !writes || (is_atomic && (is_named(call, "swap") || is_named(call, "_fetch") ||
                                           is_named(call, "_fadd") || is_named(call, "_finc")));
    trace_event_t event =
        event_of(TRACE_ACCESS, call,
                 (writes ? TRACED_WRITES : 0) | (reads ? TRACED_READS : 0) |
                     (is_atomic ? TRACED_ATOMIC : 0) | (reads && !is_late ? TRACED_ALONE : 0));

    event.peer = (int32_t)call->words[call->row.argument];
    event.start = place_of(words[role == ROLE_GET]);
    event.size = call->row.size * (is_block ? words[2] : 1);
    event.link = ANY_OPERATION;
    if (is_block && is_late) {
        watch(&buffers, call,
              (region_t){.use = writes ? REGION_SOURCE : REGION_RESULT,
                         .base = words[writes],
                         .size = event.size});
    }

    uint32_t index = trace_add(event);
    return event.flags & TRACED_ALONE ? index : 0;
}

static uint32_t add_collective(const shmem_call_t *call)
{
    static pointer_map_t sets;
    shmem_role_t role = call->row.role;
    const uint64_t *members = call->words + call->row.argument;
    bool is_set = role == ROLE_SET || role == ROLE_SET_BARRIER;
    trace_event_t event = event_of(TRACE_COLLECTIVE, call, 0);

    /* A team has no name that its members share, so each takes the order of all that came before.
     */
    event.object = is_set ? hash_mix(hash_mix((uint32_t)members[0], (uint32_t)members[1]),
                                     (uint32_t)members[2])
                   : role == ROLE_TEAM ? 2
                                       : SYMMETRIC_MEMORY;
    event.start =
        role == ROLE_TEAM
            ? 0
            : ++((set_t *)pointer_map_get(&sets, (void *)event.object, sizeof(set_t)))->calls;
    return trace_add(event);
}

static void add_lock(trace_kind_t kind, const shmem_call_t *call)
{
    trace_event_t event = event_of(kind, call, TRACED_EXCLUSIVE);

    event.start = place_of(call->words[0]) | 1;
    trace_add(event);
}

static bool is_reallocation(const shmem_call_t *call)
{
    return is_named(call, "realloc");
}

/* Gives the event that the end of the call completes, or 0. */
static uint32_t before(const shmem_call_t *call)
{
    shmem_role_t role = call->row.role;
    bool is_fence = role == ROLE_ORDER && is_named(call, "fence");

    if (call->row.call == CALL_shmem_finalize) {
        release(&blocks, 0, true);
        trace_note_modules();
    } else if (role == ROLE_BARRIER && (is_named(call, "free") || is_reallocation(call))) {
        release(&blocks, call->words[0], false);
    }
    if (role >= ROLE_ORDER && !is_fence) {
        release(&buffers, (uint64_t)context_of(call), call->row.call == CALL_shmem_finalize);
    }
    if (role >= ROLE_ORDER) {
        trace_add(event_of(is_fence ? TRACE_ORDER : TRACE_FLUSH, call, 0));
    }
    if (role == ROLE_UNLOCK) {
        add_lock(TRACE_UNLOCK, call);
    }
    return call_kind(call->row.call) == KIND_RMA          ? add_access(call)
           : call_kind(call->row.call) == KIND_COLLECTIVE ? add_collective(call)
                                                          : 0;
}

static void after(const shmem_call_t *call, shmem_result_t result)
{
    const uint64_t *words = call->words;

    if (call_kind(call->row.call) == KIND_MEMORY) {
        trace_add(event_of(TRACE_LOOK, call, 0));
    } else if (call->row.call == CALL_shmem_set_lock ||
               (call->row.role == ROLE_LOCK && (int)result.integer == 0)) {
        add_lock(TRACE_LOCK, call);
    } else if (call->row.role == ROLE_BARRIER &&
               (is_named(call, "alloc") || is_named(call, "align"))) {
        watch_symmetric(call, result.integer,
                        is_named(call, "calloc")
                            ? words[0] * words[1]
                            : words[is_reallocation(call) || is_named(call, "align")]);
    }
}

shmem_result_t audit_shmem(const shmem_call_t *call,
                           shmem_result_t (*make)(const shmem_call_t *call))
{
    bool is_wanted = is_tracing || point_is_armed(POINT_MPI_MEMORY);
    uint32_t begun = is_wanted ? before(call) : 0;
    shmem_result_t result = make(call);

    if (begun) {
        trace_add((trace_event_t){.kind = TRACE_DONE, .link = begun});
    }
    if (call->row.role == ROLE_START && rank_is_attached()) {
        start(call);
    } else if (is_wanted) {
        after(call, result);
    }
    return result;
}
