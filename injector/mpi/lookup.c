/* A program that opens libmpi and looks its functions up, as Julia does, would pass the wrappers
 * by. So dlsym gives it those.
 *
 * For every other name, dlsym must see its true caller, which RTLD_NEXT depends on. That takes a
 * tail call, so this file is always compiled with optimisation and with no sanitizer. */
#include "injector/runtime/symbols.h"

#include <dlfcn.h>

typedef void *lookup_t(void *handle, const char *name);

static lookup_t *real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static lookup_t *_Atomic found;

    for (size_t i = 0; !found && i < sizeof(versions) / sizeof(*versions); i++) {
        found = (lookup_t *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    }
    return found;
}

/* It calls nothing, since a sanitizer looks up the string functions before they work. */
static bool is_mpi_name(const char *name)
{
    name += name[0] == 'P';
    return name[0] == 'M' && name[1] == 'P' && name[2] == 'I' && name[3] == '_';
}

static __attribute__((noinline)) void *wrapper_or_real(void *handle, const char *name)
{
    void *wrapper = real_dlsym()(RTLD_DEFAULT, name);
    void *real = real_dlsym()(handle, name); /* last, so that dlerror() speaks of it */

    return real && symbol_is_in(real, "libmpi") && symbol_is_in(wrapper, "libchaos") ? wrapper
                                                                                     : real;
}

EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    /* A profiling tool that asks for PMPI_* of libmpi is itself called by our wrapper. */
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && is_mpi_name(name) &&
        !symbol_is_in(CALLER, "libchaos")) {
        return wrapper_or_real(handle, name);
    }
    return real_dlsym()(handle, name);
}
