#include "runner/places/decode.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <string.h>

enum { MODRM_REGISTER = 7 << 3, MODRM_JUMP = 4 << 3, SHORT_BRANCH = 0x70, LONG_BRANCH = 0x80 };

strings_t undecoded_functions;

typedef struct {
    ZydisDecodedInstruction code;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} decoded_t;

/* One that the instruction names, unlike the stack of a push. */
static const ZydisDecodedOperandMem *memory_operand(const decoded_t *decoded)
{
    for (int i = 0; i < decoded->code.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (i < decoded->code.operand_count_visible || operand->mem.base != ZYDIS_REGISTER_RSP)) {
            return &operand->mem;
        }
    }
    return NULL;
}

static resume_t how_to_resume(const decoded_t *decoded, code_site_t *site)
{
    const ZydisDecodedInstruction *code = &decoded->code;
    const ZydisDecodedOperandMem *memory = memory_operand(decoded);
    bool is_call = code->mnemonic == ZYDIS_MNEMONIC_CALL;

    if (memory && memory->base == ZYDIS_REGISTER_RIP) {
        site->displacement_at = code->raw.disp.offset;
    } else if (code->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        uint8_t row = code->opcode & 0xf0;

        site->target = site->offset + code->length + (uint64_t)code->raw.imm[0].value.s;
        site->bytes[0] = code->opcode;
        return !code->raw.imm[0].is_relative               ? RESUME_UNKNOWN
               : is_call                                   ? RESUME_CALL
               : code->mnemonic == ZYDIS_MNEMONIC_JMP      ? RESUME_JUMP
               : row == SHORT_BRANCH || row == LONG_BRANCH ? RESUME_BRANCH
                                                           : RESUME_UNKNOWN;
    }
    if (!is_call) {
        /* These raise a signal, whose handler may look at the address. */
        return code->mnemonic == ZYDIS_MNEMONIC_UD2 || code->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? RESUME_UNKNOWN
                   : RESUME_COPY;
    }

    uint8_t *modrm = &site->bytes[code->raw.modrm.offset];
    *modrm = (uint8_t)((*modrm & ~MODRM_REGISTER) | MODRM_JUMP);
    /* Pushing the return address first would move an operand on the stack. */
    return memory && memory->base == ZYDIS_REGISTER_RSP ? RESUME_UNKNOWN : RESUME_CALL_INDIRECT;
}

static bool may_touch_shared(const decoded_t *decoded, bool has_frame_pointer)
{
    const ZydisDecodedOperandMem *memory = memory_operand(decoded);
    ZydisMnemonic name = decoded->code.mnemonic;

    return name == ZYDIS_MNEMONIC_CALL ||
           (memory && name != ZYDIS_MNEMONIC_LEA && name != ZYDIS_MNEMONIC_NOP &&
            name != ZYDIS_MNEMONIC_JMP && name != ZYDIS_MNEMONIC_LEAVE &&
            memory->base != ZYDIS_REGISTER_RSP && memory->segment != ZYDIS_REGISTER_FS &&
            !(has_frame_pointer && memory->base == ZYDIS_REGISTER_RBP));
}

/* -1 for any but a whole integer register. */
static int context_index(ZydisRegister name)
{
    static const ZydisRegister order[] = {
        ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
        ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
        ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RBX,
        ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX};
    int index = G_N_ELEMENTS(order);

    while (--index >= 0 && order[index] != name) {
    }
    return index;
}

static bool moves_register(const decoded_t *decoded, ZydisOperandType to)
{
    return decoded->code.mnemonic == ZYDIS_MNEMONIC_MOV && decoded->operands[0].type == to &&
           decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static bool stores_pointer(const decoded_t *decoded, code_site_t *site)
{
    const ZydisDecodedOperandMem *to = &decoded->operands[0].mem;

    if (!moves_register(decoded, ZYDIS_OPERAND_TYPE_MEMORY) || to->disp.value || to->index ||
        to->segment == ZYDIS_REGISTER_FS || to->segment == ZYDIS_REGISTER_GS) {
        return false;
    }
    site->base = (uint8_t)context_index(to->base);
    site->source = (uint8_t)context_index(decoded->operands[1].reg.value);
    return site->base != UINT8_MAX && site->source != UINT8_MAX;
}

static bool sets_frame_pointer(const decoded_t *decoded)
{
    return moves_register(decoded, ZYDIS_OPERAND_TYPE_REGISTER) &&
           decoded->operands[0].reg.value == ZYDIS_REGISTER_RBP &&
           decoded->operands[1].reg.value == ZYDIS_REGISTER_RSP;
}

static bool leaves(const module_t *module, const function_t *function, const decoded_t *decoded,
                   const code_site_t *site)
{
    const function_t *target =
        site->resume == RESUME_JUMP ? module_function_at(module, site->target) : NULL;

    return decoded->code.mnemonic == ZYDIS_MNEMONIC_RET ||
           (site->resume == RESUME_JUMP &&
            (!target || (target->start != function->start && !strstr(target->symbol, ".cold"))));
}

static int compare_with_instruction(const void *address, const void *instruction)
{
    return COMPARE(*(const uint64_t *)address, ((const instruction_t *)instruction)->site.offset);
}

/* A jump into the middle of an instruction shows that data was taken for code, or the reverse. */
static bool jumps_fit(const instructions_t *all, const function_t *function)
{
    EACH (instruction, *all) {
        const code_site_t *site = &instruction->site;

        if ((site->resume == RESUME_JUMP || site->resume == RESUME_BRANCH) &&
            site->target - function->start < function->size &&
            !bsearch(&site->target, all->items, all->count, sizeof(*all->items),
                     compare_with_instruction)) {
            return false;
        }
    }
    return true;
}

instructions_t decode_function(const module_t *module, const function_t *function)
{
    const uint8_t *bytes = module_code(module, function);
    instructions_t all = {0};
    bool has_frame_pointer = false, opens_window = false;
    uint64_t at = 0;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (decoded_t decoded;
         bytes && at < function->size &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes + at, function->size - at,
                                             &decoded.code, decoded.operands));
         at += decoded.code.length) {
        instruction_t *instruction = PUSH(all);
        code_site_t *site = &instruction->site;

        *site = (code_site_t){
            .offset = function->start + at, .length = decoded.code.length, .is_entry = at == 0};
        memcpy(site->bytes, bytes + at, site->length);
        site->resume = (uint8_t)how_to_resume(&decoded, site);
        if (snprintf(site->name, sizeof(site->name), "%s+%" PRIu64, function->symbol, at) >=
            (int)sizeof(site->name)) {
            site->name[0] = '\0';
        }
        has_frame_pointer = has_frame_pointer || sets_frame_pointer(&decoded);
        instruction->stores_pointer = stores_pointer(&decoded, site);
        instruction->opens_window = opens_window;
        instruction->leaves = leaves(module, function, &decoded, site);
        opens_window = may_touch_shared(&decoded, has_frame_pointer);
    }
    /* Only where the function starts is an instruction then sure to start too. */
    if (bytes && (at < function->size || !jumps_fit(&all, function))) {
        all.count = MIN(all.count, 1);
        strings_add_once(&undecoded_functions, function->symbol);
    }
    return all;
}
