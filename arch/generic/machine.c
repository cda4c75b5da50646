/* For any processor. It has no traps, so nothing reaches the functions that serve them. */
#include "arch/arch.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

const bool arch_has_traps = false;
const uint8_t arch_trap_byte = 0;

const int *arch_kept_registers(size_t *count)
{
#ifdef __aarch64__
    static const int numbers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};

    *count = sizeof(numbers) / sizeof(*numbers);
    return numbers;
#else
    *count = 0;
    return NULL;
#endif
}

/* NOLINTBEGIN(misc-unused-parameters) */
#define NEEDS_TRAPS(type, name, ...)                                                               \
    type name(__VA_ARGS__)                                                                         \
    {                                                                                              \
        abort();                                                                                   \
    }

NEEDS_TRAPS(void, arch_write_jump, uint8_t *stub, uintptr_t target)
NEEDS_TRAPS(void, arch_write_stub, uint8_t *stub, uintptr_t bias, const code_site_t *site)
NEEDS_TRAPS(uintptr_t, arch_diversion, const uint8_t *function)
NEEDS_TRAPS(void, arch_divert, uint8_t *function, uintptr_t target)
NEEDS_TRAPS(uintptr_t, arch_position, const ucontext_t *context)
NEEDS_TRAPS(uintptr_t, arch_register, const ucontext_t *context, int number)
NEEDS_TRAPS(void, arch_resume, ucontext_t *context, uintptr_t at, uintptr_t return_to)
NEEDS_TRAPS(uintptr_t, arch_argument, const ucontext_t *context, int index)
NEEDS_TRAPS(void, arch_return, ucontext_t *context, int64_t value)
NEEDS_TRAPS(void, arch_set_rights, uint32_t mask, uint32_t rights)
NEEDS_TRAPS(void, arch_resume_with_rights, ucontext_t *context, uint32_t mask, uint32_t rights)
NEEDS_TRAPS(void, arch_set_stepping, ucontext_t *context, bool steps)
NEEDS_TRAPS(uintptr_t, arch_stack_pointer, const ucontext_t *context)
NEEDS_TRAPS(bool, arch_was_store, const ucontext_t *context)
NEEDS_TRAPS(bool, arch_is_at_return, const ucontext_t *context)
NEEDS_TRAPS(bool, arch_is_at_fence, const ucontext_t *context)
NEEDS_TRAPS(bool, arch_is_at_copy, const ucontext_t *context, arch_copy_t *copy)
NEEDS_TRAPS(void, arch_run_copy, ucontext_t *context, const arch_copy_t *copy)
NEEDS_TRAPS(uintptr_t, arch_system_argument, const ucontext_t *context, int index)
NEEDS_TRAPS(long, arch_system_call, long number, long first, long second, long third, long fourth)
NEEDS_TRAPS(long, arch_make_system_call, ucontext_t *context, long number)
NEEDS_TRAPS(void, arch_repeat_system_call, ucontext_t *context, long number)
/* NOLINTEND(misc-unused-parameters) */
