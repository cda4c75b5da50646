/* Follows a loaded value through the next few instructions, for runner/places/decode.h. */
#include "runner/places/decode.h"

#include <Zydis/Zydis.h>
#include <limits.h>
#include <string.h>

enum { MOST_FOLLOWED = 16 };

/* Where the value, or one that was computed from it, is now. */
typedef struct {
    bool registers[ZYDIS_REGISTER_MAX_VALUE + 1];
    ZydisDecodedOperandMem slot; /* code that is not optimised keeps it on the stack */
} holders_t;

static bool *holder_of(holders_t *holders, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

    return &holders->registers[ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS
                                   ? ZYDIS_REGISTER_RFLAGS
                               : whole ? whole
                                       : name];
}

static bool reads_value(holders_t *holders, const ZydisDecodedOperand *operand)
{
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
           (operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                ? *holder_of(holders, operand->reg.value)
                : operand->type == ZYDIS_OPERAND_TYPE_MEMORY && holders->slot.base &&
                      operand->mem.base == holders->slot.base &&
                      operand->mem.disp.value == holders->slot.disp.value);
}

static void pass_on(holders_t *holders, const ZydisDecodedOperand *operand, bool has_value)
{
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        *holder_of(holders, operand->reg.value) = has_value;
    } else if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
               operand->type == ZYDIS_OPERAND_TYPE_MEMORY && has_value) {
        holders->slot = operand->mem;
    }
}

/* A wide load may cover more than the program asked for, and a masked access less than its size. */
static void take_first(const ZydisDecodedInstruction *code, const ZydisDecodedOperand *operands,
                       memory_use_t *use)
{
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + code->operand_count_visible; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            code->avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED &&
            !strstr(ZydisMnemonicGetString(code->mnemonic), "mask")) {
            use->size = (uint8_t)CLAMP(operand->size / CHAR_BIT, 1,
                                       operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
                                           ? UINT8_MAX
                                           : (int)sizeof(uint64_t));
        }
    }
    use->is_atomic =
        code->attributes & ZYDIS_ATTRIB_HAS_LOCK || code->mnemonic == ZYDIS_MNEMONIC_XCHG;
}

memory_use_t decode_memory_use(const uint8_t *code, size_t size)
{
    memory_use_t use = {.size = 1};
    holders_t holders = {0};
    ZydisDecoder decoder;
    ZydisDecodedInstruction next;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0, count = 0;
         count < MOST_FOLLOWED &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &next, operands));
         at += next.length, count++) {
        ZydisInstructionCategory kind = next.meta.category;
        bool has_value = at == 0, was_tested = holders.registers[ZYDIS_REGISTER_RFLAGS];

        if (at == 0) {
            take_first(&next, operands, &use);
        }
        if (kind == ZYDIS_CATEGORY_CALL || kind == ZYDIS_CATEGORY_RET ||
            kind == ZYDIS_CATEGORY_UNCOND_BR) {
            break;
        }
        for (int i = 0; i < next.operand_count; i++) {
            has_value = has_value || reads_value(&holders, &operands[i]);
        }
        use.is_tested = use.is_tested || (kind == ZYDIS_CATEGORY_COND_BR && was_tested);
        use.may_be_idle =
            use.may_be_idle || (has_value && !was_tested &&
                                (kind == ZYDIS_CATEGORY_CMOV ||
                                 strstr(ZydisMnemonicGetString(next.mnemonic), "blendv")));
        for (int i = 0; i < next.operand_count && kind != ZYDIS_CATEGORY_COND_BR; i++) {
            pass_on(&holders, &operands[i], has_value);
        }
    }
    return use;
}
