/* A program that opens libmpi and looks its functions up, as Julia does, would pass the wrappers
 * by. So dlsym gives it those.
 *
 * For every other name, dlsym must see its true caller, which RTLD_NEXT depends on. That takes a
 * tail call, so this file is always compiled with optimisation and with no sanitizer. */
#include "injector/runtime/symbols.h"

#include "injector/runtime/trial.h"
#include "protocol/plan.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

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

/* Not on the stack, whose use would cost dlsym() its tail call. */
static _Thread_local void *answer;

/* A profiling layer that looks for the next definition must come back to us, as if it had called
 * PMPI_X. And a call that the library lacks must not be found. */
static __attribute__((noinline)) bool needs_answer(void *handle, const char *name)
{
    char profiled[64];

    snprintf(profiled, sizeof(profiled), "P%s", name + (*name == 'P'));
    answer = real_dlsym()(RTLD_DEFAULT, handle == RTLD_NEXT ? profiled : name);
    if (!answer || !symbol_is_in(answer, "libchaos")) {
        return false;
    }
    answer = symbol_next(profiled) ? answer : NULL;
    return true;
}

EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    /* A profiling tool that asks for PMPI_* of libmpi is itself called by our wrapper. */
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && is_mpi_name(name) &&
        !symbol_is_in(CALLER, "libchaos")) {
        return wrapper_or_real(handle, name);
    }
    if ((handle == RTLD_NEXT || handle == RTLD_DEFAULT) && is_mpi_name(name) &&
        !symbol_is_in(CALLER, "libchaos") && needs_answer(handle, name)) {
        return answer;
    }
    /* UCX rewrites the start of the mmap() that it finds, and means libc's, not our wrapper. */
    if (handle == RTLD_DEFAULT && strcmp(name, "mmap") == 0 && symbol_is_in(CALLER, "libucm")) {
        return symbol_next(name);
    }
    return real_dlsym()(handle, name);
}

/* Such a library binds to its own dependencies first, so its calls pass every wrapper by. */
static __attribute__((noinline)) void *open_deeply(const char *path, int flags)
{
    void *handle = REAL(dlopen)(path, flags);

    if (handle && (real_dlsym()(handle, "PMPI_Init") || real_dlsym()(handle, "uct_md_open"))) {
        trial_report(DOUBTS_FILE,
                     "%s was loaded with RTLD_DEEPBIND, which hides its calls of MPI and UCX from "
                     "chaos: load it without that flag",
                     path);
    }
    dlerror();
    return handle;
}

/* dlopen searches its true caller's run path, which takes a tail call too. */
EXPORT void *dlopen(const char *path, int flags)
{
    void *handle = flags & RTLD_DEEPBIND && path ? open_deeply(path, flags) : NULL;

    return handle ? handle : REAL(dlopen)(path, flags);
}
