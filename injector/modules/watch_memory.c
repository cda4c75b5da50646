/* watch_memory: hands the buffers of pending operations, and the memory of windows, to
 * injector/watch/. Any thread may be in these hooks; the list of windows' memory has a lock. */
#include "injector/mpi/module.h"
#include "injector/runtime/device.h"
#include "injector/runtime/thread.h"
#include "injector/watch/watch.h"

#include <pthread.h>
#include <stdlib.h>

/* Finding the gaps of a type takes a pass over all that it spans. */
enum { WIDEST_LAYOUT = 256 << 20 };

typedef enum { PART_SOURCE, PART_RESULT, PART_COMPARED, PART_COUNT } part_t;

typedef struct {
    site_t *site; /* that posted it; a persistent one is started elsewhere */
    const void *compared;
    region_t *regions[PART_COUNT];
} watched_t;

typedef struct exposed {
    handle_t window;
    const void *memory;
    region_t *region;
    struct exposed *next;
} exposed_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static exposed_t *all_exposed;

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    /* While a call blocks, only another thread can touch its buffer. */
    bool can_be_touched = (call->args.request && !call->half) ||
                          call_kind(call->call) == KIND_RMA ||
                          call_form(call->call) == FORM_BEGIN || program_has_threads;

    if (!point_is_armed(POINT_MPI_MEMORY) || !can_be_touched ||
        call_form(call->call) == FORM_PARTITIONED) {
        return PASSED;
    }

    uint64_t bytes =
        extent_bytes(operation->source_extent) + extent_bytes(operation->result_extent);
    if (!bytes || !module_fires(call, POINT_MPI_MEMORY, bytes, ACTION_CHECK)) {
        return PASSED;
    }

    /* A buffer that cannot be opened has no bytes, and so is not watched. */
    const char *objections[] = {buffer_open(&operation->source, operation->source_extent),
                                buffer_open(&operation->result, operation->result_extent)};

    if (objections[0] || objections[1]) {
        limits_note_met(site_visited(), LIMIT_UNTOUCHABLE);
    }
    *(watched_t *)state = (watched_t){.site = site_visited(), .compared = call->args.compared};
    return ACTED;
}

static region_t *watch(const operation_t *operation, site_t *asker, const buffer_t *buffer,
                       region_use_t use, bool is_afforded)
{
    region_t region = {.use = use,
                       .base = (uintptr_t)buffer->base,
                       .size = buffer->bytes,
                       .call = operation->call,
                       .site = operation->site,
                       .asker = asker,
                       .is_for_frees = !is_afforded};

    if (buffer->layout && is_afforded) {
        region.runs = buffer_runs(buffer, WIDEST_LAYOUT, &region.run_count);
    }
    if (buffer->layout && !region.runs) {
        limits_note_met(asker, is_afforded ? LIMIT_GAPS : LIMIT_TIME);
        return NULL;
    }
    return buffer->bytes ? watch_add(region) : NULL;
}

static void start(operation_t *operation, void *state)
{
    watched_t *watched = state;
    buffer_t compared = {.base = (char *)watched->compared,
                         .bytes = watched->compared ? operation->source.bytes : 0};
    bool is_afforded = budget_affords_buffer(operation->site);
    CHARGED;

    watched->regions[PART_SOURCE] =
        watch(operation, watched->site, &operation->source, REGION_SOURCE, is_afforded);
    watched->regions[PART_RESULT] =
        watch(operation, watched->site, &operation->result, REGION_RESULT, is_afforded);
    watched->regions[PART_COMPARED] =
        watch(operation, watched->site, &compared, REGION_SOURCE, is_afforded);
}

static void complete(operation_t *operation, void *state)
{
    watched_t *watched = state;

    (void)operation;
    for (part_t part = 0; part < PART_COUNT; part++) {
        watch_remove(watched->regions[part]);
        watched->regions[part] = NULL;
    }
}

static bool abandon(operation_t *operation, void *state)
{
    region_t **source = &((watched_t *)state)->regions[PART_SOURCE];
    bool has_copied = operation->call == CALL_MPI_Ibsend || operation->call == CALL_MPI_Bsend_init;

    if (*source && operation->traced_send && !has_copied) {
        freed_sends_keep(*source, operation->traced_send);
        *source = NULL;
    }
    complete(operation, state);
    return false;
}

/* A displacement counts from the start of the memory, except in a dynamic window. */
static void expose(const mpi_call_t *call, const object_t *window, int owner, const void *memory,
                   int64_t size)
{
    if (size <= 0) {
        return;
    }
    if (device_objection(memory)) {
        limits_note_met(site_visited(), LIMIT_UNTOUCHABLE);
        return;
    }

    exposed_t *exposed = allocate(sizeof(*exposed));
    *exposed =
        (exposed_t){window->entry->handle, memory,
                    watch_add((region_t){.use = REGION_WINDOW,
                                         .base = (uintptr_t)memory,
                                         .size = (uint64_t)size,
                                         .call = call->call,
                                         .site = call->site,
                                         .asker = site_visited(),
                                         .window = window->entry->id,
                                         .owner = owner,
                                         .origin = call->args.new_win ? (uintptr_t)memory : 0}),
                    NULL};
    pthread_mutex_lock(&lock);
    exposed->next = all_exposed;
    all_exposed = exposed;
    pthread_mutex_unlock(&lock);
}

/* With a handle of 0, all windows; with no memory, all of the window's. */
static void withdraw(handle_t window, const void *memory)
{
    pthread_mutex_lock(&lock);
    for (exposed_t **link = &all_exposed, *exposed; (exposed = *link);) {
        if ((!window || exposed->window == window) && (!memory || exposed->memory == memory)) {
            *link = exposed->next;
            watch_remove(exposed->region);
            free(exposed);
        } else {
            link = &exposed->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

static void before(mpi_call_t *call)
{
    if (call->call == CALL_MPI_Win_free || call->call == CALL_MPI_Win_detach) {
        withdraw(call_object(call), call->args.memory);
    }
    if (call->call == CALL_MPI_Free_mem) {
        watch_free(call->args.memory, call_name(call->call), call->site);
    }
}

static void after(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    bool has_memory = (args->new_win && call->call != CALL_MPI_Win_create_dynamic) ||
                      call->call == CALL_MPI_Win_attach;
    const object_t *window =
        has_memory ? objects_find(args->new_win ? abi_load(args->new_win, 0) : args->win) : NULL;
    int members = 0;

    if (!window) {
        return;
    }
    if (!module_fires(call, POINT_MPI_MEMORY, (uint64_t)args->size, ACTION_CHECK)) {
        trace_count_blind_spot(1);
        return;
    }
    device_look_for_drivers();
    if (call->call == CALL_MPI_Win_allocate_shared) {
        mpi.Comm_size(args->comm, &members);
    } else {
        expose(call, window, window->entry->rank,
               args->new_memory ? *args->new_memory : args->memory, args->size);
    }
    for (int owner = 0; owner < members; owner++) {
        intptr_t size;
        void *memory;

        mpi.Win_shared_query(window->entry->handle, owner, &size, &(int){0}, &memory);
        expose(call, window, owner, memory, size);
    }
}

static void finalize(bool has_world)
{
    if (has_world) {
        withdraw(0, NULL);
    }
    freed_sends_drop();
}

const module_t watch_memory_module = {.fault = "watch_memory",
                                      .state_size = sizeof(watched_t),
                                      .post = post,
                                      .start = start,
                                      .abandon = abandon,
                                      .complete = complete,
                                      .before = before,
                                      .after = after,
                                      .finalize = finalize};
