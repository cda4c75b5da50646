#include "arch/arch.h"

#include <string.h>

enum {
    SHORT_BRANCH = 0x70,
    JUMP_NEAR = 0xe9,
    NEAR_JUMP_SIZE = 5,
    MOVE_MASK = 0xf8,
    MOVE_CONSTANT = 0xb8,
    WIDE_PREFIX = 0x48
};

const bool arch_has_traps = true;
const uint8_t arch_trap_byte = 0x06;

const int *arch_kept_registers(size_t *count)
{
    static const int numbers[] = {3, 6, 12, 13, 14, 15};

    *count = sizeof(numbers) / sizeof(*numbers);
    return numbers;
}

static uint8_t *put_jump(uint8_t *at, uint64_t target)
{
    static const uint8_t jump_to_next_word[] = {0xff, 0x25, 0, 0, 0, 0};

    return mempcpy(mempcpy(at, jump_to_next_word, sizeof(jump_to_next_word)), &target,
                   sizeof(target));
}

void arch_write_jump(uint8_t *stub, uintptr_t target)
{
    put_jump(stub, target);
}

void arch_write_stub(uint8_t *stub, uintptr_t bias, const code_site_t *site)
{
    uintptr_t address = bias + site->offset;
    int32_t displacement;

    if (site->resume == RESUME_BRANCH) {
        uint8_t *taken = put_jump(stub + 2, address + site->length);

        stub[0] = SHORT_BRANCH | (site->bytes[0] & 0xf);
        stub[1] = (uint8_t)(taken - stub - 2);
        put_jump(taken, bias + site->target);
        return;
    }
    put_jump(mempcpy(stub, site->bytes, site->length), address + site->length);
    if (site->displacement_at) {
        memcpy(&displacement, stub + site->displacement_at, sizeof(displacement));
        displacement += (int32_t)(address - (uintptr_t)stub);
        memcpy(stub + site->displacement_at, &displacement, sizeof(displacement));
    }
}

/* A diversion is a near jump, or the load of an address for the jump that follows. */
uintptr_t arch_diversion(const uint8_t *function)
{
    uintptr_t target = 0;
    int32_t distance;

    if (function[0] == JUMP_NEAR) {
        memcpy(&distance, function + 1, sizeof(distance));
        target = (uintptr_t)(function + NEAR_JUMP_SIZE + distance);
    } else if ((function[0] & MOVE_MASK) == WIDE_PREFIX &&
               (function[1] & MOVE_MASK) == MOVE_CONSTANT) {
        memcpy(&target, function + 2, sizeof(target));
    }
    return target;
}

void arch_divert(uint8_t *function, uintptr_t target)
{
    int32_t distance = (int32_t)(target - (uintptr_t)(function + NEAR_JUMP_SIZE));

    if (function[0] == JUMP_NEAR) {
        memcpy(function + 1, &distance, sizeof(distance));
    } else {
        memcpy(function + 2, &target, sizeof(target));
    }
}

uintptr_t arch_position(const ucontext_t *context)
{
    return arch_register(context, REG_RIP);
}

uintptr_t arch_register(const ucontext_t *context, int number)
{
    return (uintptr_t)context->uc_mcontext.gregs[number];
}

void arch_resume(ucontext_t *context, uintptr_t at, uintptr_t return_to)
{
    greg_t *registers = context->uc_mcontext.gregs;

    if (return_to) {
        registers[REG_RSP] -= (greg_t)sizeof(uintptr_t);
        *(uintptr_t *)registers[REG_RSP] = return_to;
    }
    registers[REG_RIP] = (greg_t)at;
}

uintptr_t arch_argument(const ucontext_t *context, int index)
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};

    return arch_register(context, registers[index]);
}

void arch_return(ucontext_t *context, int64_t value)
{
    greg_t *registers = context->uc_mcontext.gregs;

    registers[REG_RAX] = value;
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
    registers[REG_RSP] += (greg_t)sizeof(uintptr_t);
}
