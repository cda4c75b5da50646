#include "injector/runtime/device.h"

#include "injector/runtime/symbols.h"

#include <link.h>

/* From CUDA's driver interface. */
enum { CUDA_MEMORY_TYPE = 2, CUDA_HOST_MEMORY = 1 };

typedef int cuda_query_t(void *value, int attribute, unsigned long long address);

static cuda_query_t *_Atomic cuda_query;
static atomic_bool has_mute_driver;

static int count_loads(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = library->dlpi_adds;
    return 1;
}

void device_look_for_drivers(void)
{
    static _Atomic unsigned long long known_loads;
    unsigned long long loads = 0;

    dl_iterate_phdr(count_loads, &loads);
    if (loads != known_loads) {
        cuda_query = (cuda_query_t *)symbol_search("cuPointerGetAttribute");
        has_mute_driver = (!cuda_query && symbol_search("cuInit")) || symbol_search("hsa_init") ||
                          symbol_search("zeInit");
        known_loads = loads;
    }
}

const char *device_objection(const void *address)
{
    unsigned type = CUDA_HOST_MEMORY;
    cuda_query_t *query = cuda_query;

    /* The driver answers with an error for memory that it has never seen. */
    if (query && query(&type, CUDA_MEMORY_TYPE, (uintptr_t)address) == 0 &&
        type != CUDA_HOST_MEMORY) {
        return "its buffer is in a GPU's memory";
    }
    return has_mute_driver
               ? "its buffer may be in a GPU's memory, which that driver cannot be asked"
               : NULL;
}
