/* Traps in the code of a live process, where the processor has them.
 *
 * A trap is one byte that is no instruction, so it raises SIGILL. That leaves SIGTRAP to the
 * program and to gdb, which passes SIGILL on. The instruction behind it runs from a copy, or is
 * emulated, so the trap stays in place for other threads. Traps and their uses are never freed. */
#ifndef CHAOS_INJECTOR_PLACES_TRAP_H
#define CHAOS_INJECTOR_PLACES_TRAP_H

#include "protocol/places.h"

#include <stdatomic.h>
#include <ucontext.h>

typedef ucontext_t trap_context_t;

typedef enum {
    TRAP_GO_ON,
    TRAP_DONE,    /* this use is over; the trap goes with its last */
    TRAP_RETURNED /* from trap_return() or trap_skip() */
} trap_answer_t;

typedef struct trap_use trap_use_t;

struct trap_use {
    /* It runs on the thread that hit the trap, and meets no trap itself. errno is kept. */
    trap_answer_t (*handler)(trap_use_t *use, trap_context_t *context);
    const void *data;
    int number;

    uintptr_t address;
    bool is_entry;
    uint8_t length, base, source; /* as in its code_site_t */
    atomic_bool is_over;
    trap_use_t *next;
};

bool trap_is_any_set(void);

/* The page stays so, since other threads may be running in it. */
bool trap_make_writable(const void *code);

/* A jump to `target` that a near jump from `code` can reach; 0 if there is no room. */
uintptr_t trap_jump_near(const void *code, uintptr_t target);

/* While it is muted, a thread passes traps without their handlers. Returns the state before. */
bool trap_mute(bool mute);

/* `bias` is the module's load address. False if the code cannot be changed. */
bool trap_set(uintptr_t bias, const code_site_t *site, trap_use_t use);

/* Both are for a trap at the entry of a function. The second skips the function. */
uintptr_t trap_argument(const trap_context_t *context, int index);
trap_answer_t trap_return(trap_context_t *context, int64_t value);

/* For a trap at a store of a pointer: where it goes, what it is, and going on without it. */
void **trap_store_target(const trap_use_t *use, const trap_context_t *context);
void *trap_store_value(const trap_use_t *use, const trap_context_t *context);
trap_answer_t trap_skip(const trap_use_t *use, trap_context_t *context);

#endif
