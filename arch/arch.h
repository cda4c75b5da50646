/* What depends on the processor: traps, jumps and registers. Each folder beside this file has a
 * machine.c for these, and a decode.c for runner/places/decode.h. `generic` has no traps, and
 * builds anywhere. The build picks one by ARCH. */
#ifndef CHAOS_ARCH_ARCH_H
#define CHAOS_ARCH_ARCH_H

#include "protocol/places.h"

#include <ucontext.h>

/* DWARF's numbers of the registers that a call preserves; none if they are not known. */
const int *arch_kept_registers(size_t *count);

/* Without traps, nothing below may be called. */
extern const bool arch_has_traps;

enum { ARCH_STUB_SIZE = 32 };

/* One byte that is no instruction, and so raises SIGILL. */
extern const uint8_t arch_trap_byte;

/* A stub jumps to `target`, or does what the instruction at `site` does and goes on behind it. */
void arch_write_jump(uint8_t *stub, uintptr_t target);
void arch_write_stub(uint8_t *stub, uintptr_t bias, const code_site_t *site);

/* Where a function that UCX has diverted jumps to; 0 if it has not been. */
uintptr_t arch_diversion(const uint8_t *function);
/* Changes that in one store, so other threads may be running it. `target` must be near. */
void arch_divert(uint8_t *function, uintptr_t target);

/* These work on the thread that a trap has stopped. */
uintptr_t arch_position(const ucontext_t *context);
uintptr_t arch_register(const ucontext_t *context, int number); /* as a code_site_t names it */
/* With a `return_to`, it goes on as if called from there. */
void arch_resume(ucontext_t *context, uintptr_t at, uintptr_t return_to);
/* Both are for the entry of a function. The second skips the function. */
uintptr_t arch_argument(const ucontext_t *context, int index);
void arch_return(ucontext_t *context, int64_t value);

/* For watched memory. Rights have two bits for each protection key, as pkey_set() takes them, and
 * only those in `mask` change. The second is for the thread that a signal has stopped. */
void arch_set_rights(uint32_t mask, uint32_t rights);
void arch_resume_with_rights(ucontext_t *context, uint32_t mask, uint32_t rights);
/* With `steps`, it raises SIGTRAP after one more instruction. */
void arch_set_stepping(ucontext_t *context, bool steps);
uintptr_t arch_stack_pointer(const ucontext_t *context);
/* These are about the instruction that has raised SIGSEGV. */
bool arch_was_store(const ucontext_t *context);
bool arch_is_at_return(const ucontext_t *context);
/* One that orders memory by a store to the stack which changes nothing. */
bool arch_is_at_fence(const ucontext_t *context);

typedef struct {
    uintptr_t from, to; /* the first is 0 for a fill */
    size_t size;
} arch_copy_t;

/* One instruction may copy or fill many bytes, and would take a step for each. The first says
 * whether the thread is at such a one, and the second carries it out. */
bool arch_is_at_copy(const ucontext_t *context, arch_copy_t *copy);
void arch_run_copy(ucontext_t *context, const arch_copy_t *copy);

/* For a system call that has raised SIGSYS: makes it here, or lets the thread make it again. */
uintptr_t arch_system_argument(const ucontext_t *context, int index);
long arch_make_system_call(ucontext_t *context, long number);
void arch_repeat_system_call(ucontext_t *context, long number);

/* It touches neither errno nor any table of libc's, and gives the kernel's own result. */
long arch_system_call(long number, long first, long second, long third, long fourth);

#endif
