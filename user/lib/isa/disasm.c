// SPDX-License-Identifier: GPL-2.0
#include <Zydis/Zydis.h>
#include <stdio.h>

#include "user/lib/isa/disasm.h"
#include "user/lib/perfdata/regs.h"

struct decoded {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

#define ANY_CALL	PERF_SAMPLE_BRANCH_ANY_CALL
#define ANY_RETURN	PERF_SAMPLE_BRANCH_ANY_RETURN
#define CALL_STACK	PERF_SAMPLE_BRANCH_CALL_STACK

static const struct {
	const char *text;
	unsigned int type;
	u64 filters;		/* those besides "any" that select it */
} classes[INSN_NR_CLASSES] = {
	[INSN_PLAIN]	 = { "no branch", PERF_BR_UNKNOWN, 0 },
	[INSN_INVALID]	 = { "no instruction", PERF_BR_UNKNOWN, 0 },
	[INSN_TRAP]	 = { "an instruction that traps", PERF_BR_UNKNOWN, 0 },
	[INSN_COND]	 = { "a conditional branch", PERF_BR_COND, PERF_SAMPLE_BRANCH_COND },
	[INSN_JUMP]	 = { "a jump", PERF_BR_UNCOND, 0 },
	[INSN_IND_JUMP]	 = { "an indirect jump", PERF_BR_IND, PERF_SAMPLE_BRANCH_IND_JUMP },
	[INSN_CALL]	 = { "a call", PERF_BR_CALL,
			     ANY_CALL | PERF_SAMPLE_BRANCH_CALL | CALL_STACK },
	[INSN_ZERO_CALL] = { "a call", PERF_BR_CALL, ANY_CALL | PERF_SAMPLE_BRANCH_CALL },
	[INSN_IND_CALL]	 = { "an indirect call", PERF_BR_IND_CALL,
			     ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL | CALL_STACK },
	[INSN_RETURN]	 = { "a return", PERF_BR_RET, ANY_RETURN | CALL_STACK },
	[INSN_SYSCALL]	 = { "a system call", PERF_BR_SYSCALL, ANY_CALL },
	[INSN_SYSRET]	 = { "a return from a system call", PERF_BR_SYSRET, ANY_RETURN },
	[INSN_INT]	 = { "a software interrupt", PERF_BR_UNKNOWN, ANY_CALL },
	[INSN_IRET]	 = { "a return from an interrupt", PERF_BR_ERET, ANY_RETURN },
};

const char *insn_class_text(enum insn_class class)
{
	return classes[class].text;
}

unsigned int insn_class_type(enum insn_class class)
{
	return classes[class].type;
}

unsigned int insn_filter_classes(u64 filter)
{
	unsigned int set = 0;

	for (unsigned int class = 0; class < INSN_NR_CLASSES; class++)
		if (filter & classes[class].filters)
			set |= BIT(class);
	return set && !(filter & PERF_SAMPLE_BRANCH_ANY) ? set : INSN_BRANCHES;
}

static bool decode(const struct insn_bytes *code, struct decoded *insn)
{
	ZydisDecoder decoder;

	if (code->legacy)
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

struct insn disasm_insn(const struct insn_bytes *code)
{
	struct decoded insn;

	if (!decode(code, &insn))
		return (struct insn){ .class = INSN_INVALID };
	return (struct insn){
		.displacement = (s32)insn.info.raw.imm[0].value.s,
		.len = insn.info.length,
		.class = classify(&insn.info),
		.pushes = insn.info.mnemonic == ZYDIS_MNEMONIC_PUSH,
		.sets_stack_top = sets_stack_top(&insn),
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

void disasm_accesses(const struct insn_bytes *code, const struct insn_state *state,
		     struct insn_accesses *accesses)
{
	struct decoded insn;

	memset(accesses, 0, sizeof(*accesses));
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

void disasm_text(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE])
{
	ZydisFormatter formatter;
	struct decoded insn;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	if (!decode(code, &insn) ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &insn.info, insn.operands,
							  insn.info.operand_count_visible, text,
							  DISASM_TEXT_SIZE, addr, NULL)))
		snprintf(text, DISASM_TEXT_SIZE, "(bad)");
}
