/* Whichever thread comes first runs an OpenMP `single` or section. These wrappers have the point
 * before that, so a pause can let another thread win. Others have one before a task or a parallel
 * region. */
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"

#include <dlfcn.h>
#include <pthread.h>

typedef uintptr_t claim_t(uintptr_t first, uintptr_t second);

typedef struct {
    pointer_node_t node;
    claim_t *_Atomic function;
} caller_t;

/* A process may have several copies of the runtime, as with Python's wheels. The caller's own is
 * that which the loader would have given it. */
static claim_t *runtime_of(const void *address, const char *name)
{
    static pointer_map_t callers;
    caller_t *caller = pointer_map_get(&callers, address, sizeof(*caller));
    Dl_info module;

    if (unlikely(!caller->function)) {
        void *found = dlsym(RTLD_NEXT, name);
        void *handle = !found && dladdr(address, &module)
                           ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                           : NULL;

        found = handle ? dlsym(handle, name) : found;
        caller->function = (claim_t *)(found ? found : symbol_search(name));
    }
    return caller->function;
}

#define CLAIMING(name)                                                                             \
    WRAPPER(uintptr_t, name, (uintptr_t first, uintptr_t second))                                  \
    {                                                                                              \
        if (point_is_armed(POINT_THREAD_CLAIM)) {                                                  \
            point_pass(POINT_THREAD_CLAIM, NO_PEER, 0);                                            \
        }                                                                                          \
        return runtime_of(CALLER, #name)(first, second);                                           \
    }

CLAIMING(GOMP_single_start)
CLAIMING(GOMP_single_copy_start)
CLAIMING(GOMP_sections_start)
CLAIMING(GOMP_sections_next)
CLAIMING(__kmpc_single)

typedef void work_t(void *data);

typedef struct {
    work_t *work;
    void *data;
    pthread_t opener;
} region_t;

static void share_region(void *argument)
{
    const region_t *region = argument;

    if (!pthread_equal(pthread_self(), region->opener)) {
        point_pass(POINT_THREAD_WORK, NO_PEER, 0);
    }
    region->work(region->data);
}

WRAPPER(void, GOMP_parallel, (work_t * work, void *data, unsigned threads, unsigned flags))
{
    __typeof__(&wrap_GOMP_parallel) real = (void *)runtime_of(CALLER, "GOMP_parallel");

    if (point_is_armed(POINT_THREAD_WORK)) {
        real(share_region, &(region_t){work, data, pthread_self()}, threads, flags);
    } else {
        real(work, data, threads, flags);
    }
}

/* The runtime copies a task's data, so only the function that stands in can say whose it is. Tasks
 * of further functions get no point. */
#define FOREACH_STAND_IN(X)                                                                        \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { STAND_INS = 16 };

static work_t *_Atomic tasks[STAND_INS];

#define X(number)                                                                                  \
    static void begin_task_##number(void *data)                                                    \
    {                                                                                              \
        point_pass(POINT_THREAD_WORK, NO_PEER, 0);                                                 \
        tasks[number](data);                                                                       \
    }
FOREACH_STAND_IN(X)
#undef X

static work_t *stand_in_for(work_t *work)
{
#define X(number) begin_task_##number,
    static work_t *const stand_ins[STAND_INS] = {FOREACH_STAND_IN(X)};
#undef X

    for (int i = 0; i < STAND_INS; i++) {
        work_t *present = NULL;

        if (atomic_compare_exchange_strong(&tasks[i], &present, work) || present == work) {
            return stand_ins[i];
        }
    }
    return work;
}

/* Older runtimes take fewer arguments, and ignore the rest. */
WRAPPER(void, GOMP_task,
        (work_t * work, void *data, void *copy, long size, long alignment, bool is_deferred,
         unsigned flags, void *dependences, int priority, void *event))
{
    __typeof__(&wrap_GOMP_task) real = (void *)runtime_of(CALLER, "GOMP_task");

    real(point_is_armed(POINT_THREAD_WORK) ? stand_in_for(work) : work, data, copy, size, alignment,
         is_deferred, flags, dependences, priority, event);
}
