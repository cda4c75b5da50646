#include "injector/places/trap.h"

#include "arch/arch.h"
#include "injector/places/heap.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/signals.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {

    PAGE = 4096,

    ARENA_SIZE = 1 << 18,
    MOST_ARENAS = 64,
    REACH = 1 << 29 /* from a stub to its code; the data that it names may lie as far again */
};

typedef struct {
    pointer_node_t node;
    trap_use_t *_Atomic uses;
    _Atomic uintptr_t resume_at; /* 0 if the instruction must run in its own place */
    uintptr_t return_to;         /* for a call */
    uint8_t original;
    bool is_set;
} trap_t;

/* Recursive, since a trap may be in a function that setting one calls. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pointer_map_t traps;
static _Thread_local bool is_inside;

static uint8_t *map_near(uintptr_t address)
{
    for (intptr_t step = 1; step < REACH / ARENA_SIZE; step++) {
        for (intptr_t side = -1; side <= 1; side += 2) {
            void *wanted = (void *)((address & ~(uintptr_t)(PAGE - 1)) +
                                    (uintptr_t)(side * step * ARENA_SIZE));
            void *arena = (void *)syscall(
                SYS_mmap, wanted, (size_t)ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0L);

            if (arena != MAP_FAILED) {
                return arena;
            }
        }
    }
    return NULL;
}

static uint8_t *new_stub(uintptr_t address)
{
    static struct {
        uint8_t *start;
        size_t used;
    } arenas[MOST_ARENAS];

    for (size_t i = 0; i < MOST_ARENAS; i++) {
        if (!arenas[i].start && !(arenas[i].start = map_near(address))) {
            break;
        }
        if (labs((intptr_t)arenas[i].start - (intptr_t)address) < REACH &&
            arenas[i].used < ARENA_SIZE) {
            arenas[i].used += ARCH_STUB_SIZE;
            return arenas[i].start + arenas[i].used - ARCH_STUB_SIZE;
        }
    }
    return NULL;
}

static uintptr_t make_stub(uintptr_t bias, const code_site_t *site)
{
    if (site->resume == RESUME_JUMP || site->resume == RESUME_CALL) {
        return bias + site->target;
    }

    uint8_t *stub = new_stub(bias + site->offset);
    if (stub) {
        arch_write_stub(stub, bias, site);
    }
    return (uintptr_t)stub;
}

static void remove_if_unused(trap_t *trap)
{
    bool is_used = false;

    pthread_mutex_lock(&lock);
    for (const trap_use_t *use = trap->uses; use; use = use->next) {
        is_used = is_used || !use->is_over;
    }
    if (!is_used && trap->is_set) {
        trap->is_set = false;
        *(volatile uint8_t *)trap->node.key = trap->original;
    }
    pthread_mutex_unlock(&lock);
}

static bool on_trap(__attribute__((unused)) const siginfo_t *information, trap_context_t *context)
{
    trap_t *trap = pointer_map_find(&traps, (void *)arch_position(context));
    trap_answer_t answer = TRAP_GO_ON;

    if (!trap) {
        return false;
    }

    bool is_nested = is_inside;
    int saved_errno = errno;
    is_inside = true;
    for (trap_use_t *use = trap->uses; use && answer != TRAP_RETURNED; use = use->next) {
        /* One that was not decoded cannot be passed, so there it is given up. */
        answer = use->is_over      ? TRAP_GO_ON
                 : !is_nested      ? use->handler(use, context)
                 : trap->resume_at ? TRAP_GO_ON
                                   : TRAP_DONE;
        if (answer == TRAP_DONE || (use->is_over && !trap->resume_at)) {
            use->is_over = true;
            remove_if_unused(trap);
        }
    }
    is_inside = is_nested;
    if (answer == TRAP_RETURNED) {
        return true;
    }
    errno = saved_errno;
    if (trap->resume_at) {
        arch_resume(context, trap->resume_at, trap->return_to);
    }
    return true;
}

bool trap_make_writable(const void *code)
{
    return mprotect((void *)((uintptr_t)code & ~(uintptr_t)(PAGE - 1)), PAGE,
                    PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

uintptr_t trap_jump_near(const void *code, uintptr_t target)
{
    pthread_mutex_lock(&lock);
    uint8_t *stub = new_stub((uintptr_t)code);
    if (stub) {
        arch_write_jump(stub, target);
    }
    pthread_mutex_unlock(&lock);
    return (uintptr_t)stub;
}

bool trap_is_any_set(void)
{
    return pointer_map_next(&traps, NULL) != NULL;
}

bool trap_mute(bool mute)
{
    bool was_muted = is_inside;

    is_inside = mute;
    return was_muted;
}

bool trap_set(uintptr_t bias, const code_site_t *site, trap_use_t use)
{
    if (!arch_has_traps) {
        return false;
    }

    uint8_t *code = (uint8_t *)(bias + site->offset);
    bool was_muted = trap_mute(true);
    signals_take_over(SIGILL, on_trap);
    pthread_mutex_lock(&lock);

    trap_t *trap = pointer_map_find(&traps, code);
    trap = trap ? trap : pointer_map_add(&traps, code, heap_take(sizeof(*trap)));
    bool is_ready = trap_make_writable(code);
    if (is_ready && trap->is_set &&
        *code != arch_trap_byte) { /* another module has come to this address */
        trap->is_set = false;
        trap->uses = NULL;
        trap->resume_at = 0;
    }
    if (is_ready && site->resume != RESUME_UNKNOWN && !trap->resume_at) {
        trap->return_to = site->resume == RESUME_CALL || site->resume == RESUME_CALL_INDIRECT
                              ? (uintptr_t)code + site->length
                              : 0;
        trap->resume_at = make_stub(bias, site);
        is_ready = trap->resume_at != 0;
    }
    if (is_ready) {
        use.address = (uintptr_t)code;
        use.is_entry = site->is_entry;
        use.length = site->length;
        use.base = site->base;
        use.source = site->source;
        use.next = trap->uses;
        trap->uses = memcpy(heap_take(sizeof(use)), &use, sizeof(use));
        trap->original = trap->is_set ? trap->original : *code;
        trap->is_set = true;
        *(volatile uint8_t *)code = arch_trap_byte;
    }
    pthread_mutex_unlock(&lock);
    trap_mute(was_muted);
    return is_ready;
}

uintptr_t trap_argument(const trap_context_t *context, int index)
{
    return arch_argument(context, index);
}

trap_answer_t trap_return(trap_context_t *context, int64_t value)
{
    arch_return(context, value);
    return TRAP_RETURNED;
}

void **trap_store_target(const trap_use_t *use, const trap_context_t *context)
{
    return (void **)arch_register(context, use->base);
}

void *trap_store_value(const trap_use_t *use, const trap_context_t *context)
{
    return (void *)arch_register(context, use->source);
}

trap_answer_t trap_skip(const trap_use_t *use, trap_context_t *context)
{
    arch_resume(context, arch_position(context) + use->length, 0);
    return TRAP_RETURNED;
}
