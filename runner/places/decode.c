#include "runner/places/decode.h"

#include <capstone/capstone.h>
#include <inttypes.h>
#include <string.h>

enum {
    MODRM_REGISTER = 7 << 3,
    MODRM_JUMP = 4 << 3,
    SHORT_BRANCH = 0x70,
    LONG_BRANCH = 0x80,
    ESCAPE = 0x0f
};

static const x86_op_mem *memory_operand(const cs_insn *code)
{
    const cs_x86 *x86 = &code->detail->x86;

    for (int i = 0; i < x86->op_count; i++) {
        if (x86->operands[i].type == X86_OP_MEM) {
            return &x86->operands[i].mem;
        }
    }
    return NULL;
}

static resume_t how_to_resume(csh decoder, const cs_insn *code, code_site_t *site)
{
    const cs_x86 *x86 = &code->detail->x86;
    const x86_op_mem *memory = memory_operand(code);
    bool is_call = code->id == X86_INS_CALL;
    uint8_t opcode = x86->opcode[x86->opcode[0] == ESCAPE];

    if (memory && memory->base == X86_REG_RIP) {
        site->displacement_at = x86->encoding.modrm_offset + 1;
    }
    if ((is_call || cs_insn_group(decoder, code, CS_GRP_JUMP) ||
         cs_insn_group(decoder, code, CS_GRP_BRANCH_RELATIVE)) &&
        x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM) {
        site->target = (uint64_t)x86->operands[0].imm;
        site->bytes[0] = opcode;
        return is_call                                                             ? RESUME_CALL
               : code->id == X86_INS_JMP                                           ? RESUME_JUMP
               : (opcode & 0xf0) == SHORT_BRANCH || (opcode & 0xf0) == LONG_BRANCH ? RESUME_BRANCH
                                                                                   : RESUME_UNKNOWN;
    }
    if (!is_call) {
        return RESUME_COPY;
    }
    site->bytes[x86->encoding.modrm_offset] =
        (uint8_t)((x86->modrm & ~MODRM_REGISTER) | MODRM_JUMP);
    /* Pushing the return address first would move an operand on the stack. */
    return memory && memory->base == X86_REG_RSP ? RESUME_UNKNOWN : RESUME_CALL_INDIRECT;
}

static bool may_touch_shared(const cs_insn *code, bool has_frame_pointer)
{
    const x86_op_mem *memory = memory_operand(code);

    return code->id == X86_INS_CALL ||
           (memory && code->id != X86_INS_LEA && code->id != X86_INS_NOP &&
            code->id != X86_INS_JMP && memory->base != X86_REG_RSP &&
            memory->segment != X86_REG_FS && !(has_frame_pointer && memory->base == X86_REG_RBP));
}

/* -1 for any but a whole integer register. */
static int context_index(x86_reg name)
{
    static const x86_reg order[] = {X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
                                    X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15,
                                    X86_REG_RDI, X86_REG_RSI, X86_REG_RBP, X86_REG_RBX,
                                    X86_REG_RDX, X86_REG_RAX, X86_REG_RCX};
    int index = G_N_ELEMENTS(order);

    while (--index >= 0 && order[index] != name) {
    }
    return index;
}

static bool stores_pointer(const cs_insn *code, code_site_t *site)
{
    const cs_x86_op *to = &code->detail->x86.operands[0], *from = to + 1;

    if (code->id != X86_INS_MOV || to->type != X86_OP_MEM || from->type != X86_OP_REG ||
        to->mem.disp || to->mem.index || to->mem.segment) {
        return false;
    }
    site->base = (uint8_t)context_index(to->mem.base);
    site->source = (uint8_t)context_index(from->reg);
    return site->base != UINT8_MAX && site->source != UINT8_MAX;
}

instructions_t decode_function(const module_t *module, const function_t *function)
{
    const uint8_t *bytes = module_code(module, function);
    instructions_t all = {0};
    bool has_frame_pointer = false;
    cs_insn *codes;
    csh decoder;

    if (!bytes || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK) {
        return all;
    }
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

    size_t count = cs_disasm(decoder, bytes, function->size, function->start, 0, &codes);
    for (size_t i = 0; i < count; i++) {
        const cs_insn *code = &codes[i];
        instruction_t *instruction = PUSH(all);
        code_site_t *site = &instruction->site;

        *site = (code_site_t){
            .offset = code->address, .length = (uint8_t)code->size, .is_entry = i == 0};
        memcpy(site->bytes, code->bytes, code->size);
        site->resume = (uint8_t)how_to_resume(decoder, code, site);
        if (snprintf(site->name, sizeof(site->name), "%s+%" PRIu64, function->symbol,
                     code->address - function->start) >= (int)sizeof(site->name)) {
            site->name[0] = '\0';
        }
        has_frame_pointer =
            has_frame_pointer || (code->id == X86_INS_MOV && strcmp(code->op_str, "rbp, rsp") == 0);
        instruction->stores_pointer = stores_pointer(code, site);
        instruction->opens_window = i > 0 && may_touch_shared(code - 1, has_frame_pointer);

        const function_t *target =
            site->resume == RESUME_JUMP ? module_function_at(module, site->target) : NULL;
        instruction->leaves =
            code->id == X86_INS_RET ||
            (site->resume == RESUME_JUMP &&
             (!target || (target->start != function->start && !strstr(target->symbol, ".cold"))));
    }
    if (count) {
        cs_free(codes, count);
    }
    cs_close(&decoder);
    return all;
}
