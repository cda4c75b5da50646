#include "injector/places/hooks.h"

#include "injector/places/trap.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { JUMP_NEAR = 0xe9, MOVE_MASK = 0xf8, MOVE_CONSTANT = 0xb8, WIDE_PREFIX = 0x48 };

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

/* A diversion is a near jump, or the load of an address for the jump that follows. Only its operand
 * is changed, in one store, so other threads may be running it. */
static void step_in(void *libc, const char *name, hook_t *before, hook_t **diverted)
{
    uint8_t *code = dlsym(libc, name);
    int32_t distance;

    if (*diverted) {
        return;
    }
    if (code[0] == JUMP_NEAR && trap_make_writable(code)) {
        uint8_t *next = code + 1 + sizeof(distance);
        uintptr_t jump = trap_jump_near(code, (uintptr_t)before);

        memcpy(&distance, code + 1, sizeof(distance));
        *diverted = (hook_t *)(next + distance);
        distance = jump ? (int32_t)(jump - (uintptr_t)next) : distance;
        memcpy(code + 1, &distance, sizeof(distance));
    } else if ((code[0] & MOVE_MASK) == WIDE_PREFIX && (code[1] & MOVE_MASK) == MOVE_CONSTANT &&
               trap_make_writable(code)) {
        memcpy(diverted, code + 2, sizeof(*diverted));
        memcpy(code + 2, &before, sizeof(before));
    }
}

void hooks_allow_traps(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);

    step_in(libc, "madvise", before_madvise, &diverted_madvise);
    step_in(libc, "munmap", before_munmap, &diverted_munmap);
    dlclose(libc);
}
