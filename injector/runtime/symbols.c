#include "injector/runtime/symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI loads UCX through a plug-in, where RTLD_NEXT may not see it. The handles
 * are never closed, which keeps cached addresses valid. */
static struct {
    const char *prefix, *file;
    void *_Atomic handle;
} libraries[] = {{"ucp_", "libucp.so.0", NULL},     {"uct_", "libuct.so.0", NULL},
                 {"ucs_", "libucs.so.0", NULL},     {"ibv_", "libibverbs.so.1", NULL},
                 {"mlx5dv_", "libmlx5.so.1", NULL}, {"sh", "liboshmem.so.40", NULL},
                 {"", "libmpi.so.40", NULL},        {"", "libmpi.so.12", NULL},
                 {"", "libmpi_abi.so.0", NULL},     {"", "libmpi_abi.so.1", NULL}};

void *symbol_find(const char *name)
{
    for (size_t i = 0; i < sizeof(libraries) / sizeof(*libraries); i++) {
        if (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) != 0) {
            continue;
        }
        if (!libraries[i].handle) {
            libraries[i].handle = dlopen(libraries[i].file, RTLD_LAZY | RTLD_NOLOAD);
        }
        if (libraries[i].handle) {
            return dlsym(libraries[i].handle, name);
        }
    }
    return NULL;
}

void *symbol_next(const char *name)
{
    /* Another preloaded tool comes before the library itself. Not so for verbs:
     * before glibc 2.36, RTLD_NEXT gives a function's oldest version. */
    void *found = strncmp(name, "ibv_", 4) == 0 ? NULL : dlsym(RTLD_NEXT, name);

    if (!found || strncmp(name, "uc", 2) == 0) {
        void *pinned = symbol_find(name);
        found = found ? found : pinned;
    }
    return found;
}

void *symbol_need(const char *name, void *_Atomic *cache)
{
    void *found = symbol_next(name);

    if (!found) {
        fprintf(stderr, "chaos: no loaded library defines %s\n", name);
        _Exit(127);
    }
    atomic_store_explicit(cache, found, memory_order_relaxed);
    return found;
}

bool symbol_is_in(const void *address, const char *prefix)
{
    Dl_info info;
    if (!dladdr(address, &info) || !info.dli_fname) {
        return false;
    }
    const char *slash = strrchr(info.dli_fname, '/');
    return strncmp(slash ? slash + 1 : info.dli_fname, prefix, strlen(prefix)) == 0;
}

bool symbol_is_ucx(const void *caller)
{
    static _Thread_local const void *last_ucx_caller;

    if (caller != last_ucx_caller && !symbol_is_in(caller, "libuc")) {
        return false;
    }
    last_ucx_caller = caller;
    return true;
}
