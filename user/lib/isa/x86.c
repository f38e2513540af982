// SPDX-License-Identifier: GPL-2.0
/* x86 instructions, as Zydis decodes them. */
#include <Zydis/Zydis.h>

#include "user/lib/isa/decoder.h"

struct decoded {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct insn_bytes *code, struct decoded *insn)
{
	ZydisDecoder decoder;

	if (code->arch == PERF_ARCH_I386)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes, code->size, &insn->info,
						   insn->operands));
}

static enum insn_class classify(const ZydisDecodedInstruction *info)
{
	bool direct = info->raw.imm[0].is_relative;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? INSN_JUMP : INSN_IND_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		if (!direct)
			return INSN_IND_CALL;
		return info->raw.imm[0].value.s ? INSN_CALL : INSN_ZERO_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSN_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return INSN_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSN_SYSRET;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
		return INSN_INT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return INSN_IRET;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return INSN_TRAP;
	/* Zydis files these under conditional branches, but they only ever abort. */
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XEND:
		return INSN_PLAIN;
	default:
		return info->meta.category == ZYDIS_CATEGORY_COND_BR ? INSN_COND : INSN_PLAIN;
	}
}

static bool is_stack_pointer(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RSP || reg == ZYDIS_REGISTER_ESP;
}

static bool sets_stack_top(const struct decoded *insn)
{
	const ZydisDecodedOperand *to = &insn->operands[0];

	if (!insn->info.operand_count_visible || !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return false;
	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return is_stack_pointer(to->mem.base) && !to->mem.disp.value;
	/* Adding a constant only drops a frame. */
	return to->type == ZYDIS_OPERAND_TYPE_REGISTER && is_stack_pointer(to->reg.value) &&
	       !insn->info.raw.imm[0].size;
}

static struct insn describe(const struct insn_bytes *code)
{
	struct decoded insn;

	if (!decode(code, &insn))
		return (struct insn){ .class = INSN_INVALID };
	return (struct insn){
		.displacement = (s32)insn.info.raw.imm[0].value.s,
		.len = insn.info.length,
		.class = classify(&insn.info),
		.pushes = insn.info.mnemonic == ZYDIS_MNEMONIC_PUSH,
		.redirects_return = sets_stack_top(&insn),
	};
}

/* Adds @scale times a register of an address to @sum. */
static bool add_register(const struct insn_state *state, ZydisRegister reg, u64 scale, u64 *sum)
{
	static const u8 perf_order[] = {
		PERF_X86_REG_AX, PERF_X86_REG_CX, PERF_X86_REG_DX, PERF_X86_REG_BX,
		PERF_X86_REG_SP, PERF_X86_REG_BP, PERF_X86_REG_SI, PERF_X86_REG_DI,
	};
	unsigned int id = (u8)ZydisRegisterGetId(reg);
	u64 value;

	if (reg == ZYDIS_REGISTER_NONE)
		return true;
	id = id < ARRAY_SIZE(perf_order) ? perf_order[id] : PERF_X86_REG_R8 + id - 8;
	if (!perf_regs_get(&state->regs, id, &value))
		return false;
	*sum += value * scale;
	return true;
}

/* Whether the address depends on more than the operand and the sampled registers say. */
static bool is_opaque(const struct decoded *insn, const ZydisDecodedOperand *operand,
		      const struct insn_state *state)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS:
		if (insn->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
			return true;
		break;
	case ZYDIS_MNEMONIC_ENTER:
	case ZYDIS_MNEMONIC_XLAT:
		return true;
	default:
		break;
	}
	return operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
	       operand->mem.segment == ZYDIS_REGISTER_GS ||
	       (operand->mem.segment == ZYDIS_REGISTER_FS && !state->fs_base);
}

static bool find_address(const struct decoded *insn, const ZydisDecodedOperand *operand,
			 const struct insn_state *state, u64 *addr)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	bool implied = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	u64 sum = mem->disp.value;

	if (implied && is_stack_pointer(mem->base)) {
		*addr = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? -operand->size / 8 : 0;
		return add_register(state, mem->base, 1, addr);
	}
	/* pop moves the stack pointer before it uses it. */
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_POP && is_stack_pointer(mem->base))
		sum += operand->size / 8;
	if (ZydisRegisterGetClass(mem->base) == ZYDIS_REGCLASS_IP)
		sum += state->ip + insn->info.length;
	else if (!add_register(state, mem->base, 1, &sum))
		return false;
	if (!add_register(state, mem->index, mem->scale, &sum))
		return false;
	*addr = sum & GENMASK_ULL(insn->info.address_width - 1, 0);
	if (mem->segment == ZYDIS_REGISTER_FS)
		*addr += state->fs_base;
	return true;
}

static bool is_partial(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand)
{
	if (operand->element_type == ZYDIS_ELEMENT_TYPE_STRUCT ||
	    operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
	    info->meta.category == ZYDIS_CATEGORY_PREFETCH ||
	    info->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
		return true;
	return info->avx.mask.reg > ZYDIS_REGISTER_K0 ||
	       strstr(ZydisMnemonicGetString(info->mnemonic), "maskmov");
}

static bool touches_memory(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && info->mnemonic != ZYDIS_MNEMONIC_NOP &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
		operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
}

static void list_accesses(const struct insn_bytes *code, const struct insn_state *state,
			  struct insn_accesses *accesses)
{
	struct decoded insn;

	if (!decode(code, &insn))
		return;
	accesses->locked = (insn.info.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
			   insn.info.mnemonic == ZYDIS_MNEMONIC_XCHG;
	for (int i = 0; i < insn.info.operand_count && accesses->count < DISASM_MAX_ACCESSES; i++) {
		const ZydisDecodedOperand *operand = &insn.operands[i];
		struct insn_access *access = &accesses->operands[accesses->count];

		if (!touches_memory(&insn.info, operand))
			continue;
		accesses->count++;
		access->width = operand->size / 8;
		access->load = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
		access->store = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		access->partial = is_partial(&insn.info, operand);
		if (is_opaque(&insn, operand, state))
			continue;
		access->addr_known = find_address(&insn, operand, state, &access->addr);
		access->needs_regs = !access->addr_known;
	}
}

static bool format(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE])
{
	ZydisFormatter formatter;
	struct decoded insn;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return decode(code, &insn) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &insn.info, insn.operands,
							    insn.info.operand_count_visible, text,
							    DISASM_TEXT_SIZE, addr, NULL));
}

const struct decoder x86_decoder = { describe, list_accesses, format };
