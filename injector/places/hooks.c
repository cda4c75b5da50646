#include "injector/places/hooks.h"

#include "arch/arch.h"
#include "injector/places/trap.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int hook_t(void *address, size_t length, int advice);

static hook_t *diverted_madvise, *diverted_munmap;

static void unblock(void)
{
    uint64_t mask = UINT64_C(1) << (SIGILL - 1);

    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof(mask));
}

static int before_madvise(void *address, size_t length, int advice)
{
    unblock();
    return diverted_madvise(address, length, advice);
}

static int before_munmap(void *address, size_t length, int unused)
{
    unblock();
    return diverted_munmap(address, length, unused);
}

static void step_in(void *libc, const char *name, hook_t *before, hook_t **diverted)
{
    uint8_t *code = dlsym(libc, name);
    uintptr_t target = arch_has_traps && !*diverted ? arch_diversion(code) : 0;
    uintptr_t jump =
        target && trap_make_writable(code) ? trap_jump_near(code, (uintptr_t)before) : 0;

    if (jump) {
        *diverted = (hook_t *)target;
        arch_divert(code, jump);
    }
}

void hooks_allow_traps(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);

    step_in(libc, "madvise", before_madvise, &diverted_madvise);
    step_in(libc, "munmap", before_munmap, &diverted_munmap);
    dlclose(libc);
}
