#include "injector/runtime/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI loads UCX through a plug-in, where RTLD_NEXT may not see it. A library is known by a symbol
 * that it defines, since its file may have any name, as in a Python wheel. The handles are never
 * closed, which keeps cached addresses valid. */
static struct {
    const char *prefix, *landmark;
    void *_Atomic handle;
} libraries[] = {{"ucp_", "ucp_init_version", NULL},
                 {"uct_", "uct_md_open", NULL},
                 {"ucs_", "ucs_status_string", NULL},
                 {"ibv_", "ibv_get_device_list", NULL},
                 {"mlx5dv_", "mlx5dv_init_obj", NULL},
                 {"sh", "pshmem_init", NULL},
                 {"", "PMPI_Init", NULL}};

typedef struct {
    int index;
    char path[PATH_MAX];
} wanted_t;

/* It only copies the name: the loader's other calls must not be made under its list's lock. */
static int take_name(struct dl_phdr_info *library, size_t size, void *context)
{
    wanted_t *wanted = context;

    (void)size;
    return wanted->index-- == 0 &&
           snprintf(wanted->path, sizeof(wanted->path), "%s", library->dlpi_name) >= 0;
}

/* A handle of the next loaded library that itself defines the symbol, from `*index` on; or NULL. */
static void *open_definer(const char *symbol, int *index)
{
    for (wanted_t wanted; wanted.index = (*index)++, dl_iterate_phdr(take_name, &wanted);) {
        void *handle = *wanted.path && !strstr(wanted.path, "libchaos")
                           ? dlopen(wanted.path, RTLD_LAZY | RTLD_NOLOAD)
                           : NULL;
        void *found = handle ? dlsym(handle, symbol) : NULL;
        Dl_info home;

        if (found && dladdr(found, &home) && strcmp(home.dli_fname, wanted.path) == 0) {
            return handle;
        }
        if (handle) {
            dlclose(handle);
        }
    }
    dlerror(); /* the program must not find an error of ours there */
    return NULL;
}

void *symbol_find(const char *name)
{
    for (size_t i = 0; i < sizeof(libraries) / sizeof(*libraries); i++) {
        if (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) != 0) {
            continue;
        }
        if (!libraries[i].handle) {
            libraries[i].handle = open_definer(libraries[i].landmark, &(int){0});
        }
        if (libraries[i].handle) {
            return dlsym(libraries[i].handle, name);
        }
    }
    return NULL;
}

void *symbol_search(const char *name)
{
    void *handle = open_definer(name, &(int){0});

    return handle ? dlsym(handle, name) : NULL;
}

bool symbol_has_two_definers(const char *name)
{
    int index = 0;

    bool has_first = open_definer(name, &index);

    return has_first && open_definer(name, &index);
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
