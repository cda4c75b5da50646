/* The part of arch.h that serves watched memory. */
#include "arch/arch.h"

#include <cpuid.h>
#include <string.h>

enum {
    TRAP_FLAG = 1 << 8,
    BACKWARD_FLAG = 1 << 10,
    FAULT_OF_STORE = 1 << 1,
    /* In the state that the kernel saves for a signal. */
    STATE_LEAF = 0xd,
    RIGHTS_COMPONENT = 9,
    PRESENT_COMPONENTS_AT = 512,
    /* In instructions. */
    RETURN = 0xc3,
    REPEAT = 0xf3,
    LOCK = 0xf0,
    WITH_SMALL_CONSTANT = 0x83,
    ON_STACK = 0x24,
    HAS_DISPLACEMENT = 0x40,
    WIDE = 0x48,
    COPY_BYTES = 0xa4,
    FILL_BYTES = 0xaa,
    SYSTEM_CALL_SIZE = 2
};

void arch_set_rights(uint32_t mask, uint32_t rights)
{
    uint32_t present;

    __asm__ volatile("rdpkru" : "=a"(present) : "c"(0) : "edx");
    __asm__ volatile("wrpkru" : : "a"((present & ~mask) | rights), "c"(0), "d"(0) : "memory");
}

void arch_resume_with_rights(ucontext_t *context, uint32_t mask, uint32_t rights)
{
    static _Atomic unsigned offset; /* asking takes long in a virtual machine */
    char *state = (char *)context->uc_mcontext.fpregs;
    uint64_t *present = (uint64_t *)(state + PRESENT_COMPONENTS_AT);

    if (!offset) {
        unsigned size, at, unused[2];

        __cpuid_count(STATE_LEAF, RIGHTS_COMPONENT, size, at, unused[0], unused[1]);
        offset = at;
    }

    uint32_t *saved = (uint32_t *)(state + offset);
    *saved = (*present >> RIGHTS_COMPONENT & 1 ? *saved & ~mask : 0) | rights;
    *present |= 1 << RIGHTS_COMPONENT;
}

void arch_set_stepping(ucontext_t *context, bool steps)
{
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];

    *flags = steps ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
}

uintptr_t arch_stack_pointer(const ucontext_t *context)
{
    return arch_register(context, REG_RSP);
}

bool arch_was_store(const ucontext_t *context)
{
    return arch_register(context, REG_ERR) & FAULT_OF_STORE;
}

bool arch_is_at_return(const ucontext_t *context)
{
    const uint8_t *code = (const uint8_t *)arch_position(context);

    return code[*code == REPEAT] == RETURN;
}

/* It is `lock or` or `lock add` of 0. */
bool arch_is_at_fence(const ucontext_t *context)
{
    enum { ADD = 0x04, OR = 0x0c };
    const uint8_t *code = (const uint8_t *)arch_position(context);

    if (*code++ != LOCK) {
        return false;
    }
    code += *code == WIDE;
    return code[0] == WITH_SMALL_CONSTANT &&
           ((code[1] & ~HAS_DISPLACEMENT) == ADD || (code[1] & ~HAS_DISPLACEMENT) == OR) &&
           code[2] == ON_STACK && code[code[1] & HAS_DISPLACEMENT ? 4 : 3] == 0;
}

/* The low bit of the operation says that its items are of 4 bytes, or with the prefix of 8. */
static size_t item_size(const uint8_t *code)
{
    return !(code[1 + (code[1] == WIDE)] & 1) ? 1
           : code[1] == WIDE                  ? sizeof(uint64_t)
                                              : sizeof(uint32_t);
}

bool arch_is_at_copy(const ucontext_t *context, arch_copy_t *copy)
{
    const uint8_t *code = (const uint8_t *)arch_position(context);
    int operation = *code == REPEAT ? code[1 + (code[1] == WIDE)] & ~1 : 0;

    if ((operation != COPY_BYTES && operation != FILL_BYTES) ||
        arch_register(context, REG_EFL) & BACKWARD_FLAG) {
        return false;
    }
    *copy = (arch_copy_t){operation == COPY_BYTES ? arch_register(context, REG_RSI) : 0,
                          arch_register(context, REG_RDI),
                          arch_register(context, REG_RCX) * item_size(code)};
    return !copy->from || copy->to - copy->from >= copy->size;
}

void arch_run_copy(ucontext_t *context, const arch_copy_t *copy)
{
    greg_t *registers = context->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)registers[REG_RIP];
    size_t item = item_size(code);

    if (copy->from) {
        memmove((void *)copy->to, (void *)copy->from, copy->size);
        registers[REG_RSI] += (greg_t)copy->size;
    }
    for (size_t done = 0; !copy->from && done < copy->size; done += done ? done : item) {
        memcpy((char *)copy->to + done, done ? (void *)copy->to : &registers[REG_RAX],
               !done                      ? item
               : done < copy->size - done ? done
                                          : copy->size - done);
    }
    registers[REG_RDI] += (greg_t)copy->size;
    registers[REG_RCX] = 0;
    registers[REG_RIP] += 2 + (code[1] == WIDE);
}

uintptr_t arch_system_argument(const ucontext_t *context, int index)
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

    return arch_register(context, registers[index]);
}

long arch_system_call(long number, long first, long second, long third, long fourth)
{
    register long in_r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(in_r10)
                     : "rcx", "r11", "memory");
    return number;
}

long arch_make_system_call(ucontext_t *context, long number)
{
    greg_t *registers = context->uc_mcontext.gregs;
    register greg_t fourth __asm__("r10") = registers[REG_R10];
    register greg_t fifth __asm__("r8") = registers[REG_R8];
    register greg_t sixth __asm__("r9") = registers[REG_R9];

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(registers[REG_RDI]), "S"(registers[REG_RSI]), "d"(registers[REG_RDX]),
                       "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return registers[REG_RAX] = number;
}

void arch_repeat_system_call(ucontext_t *context, long number)
{
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= SYSTEM_CALL_SIZE;
}
