/* Whichever thread comes first runs an OpenMP `single` or section. These wrappers have the point
 * before that, so a pause can let another thread win. */
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"

#include <dlfcn.h>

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
