// SPDX-License-Identifier: GPL-2.0
/* Chooses the state in which generated instructions start. */
#include <stdio.h>

#include "arch/x86/lib/core/flags.h"
#include "arch/x86/lib/core/vectors.h"
#include "gen_random.h"
#include "gen_trial.h"

#define FLAGS_ALWAYS_SET	0x202
#define FCW_MASK_INVALID	0x0001
#define FCW_MODES		0x0f00
#define FSW_PENDING_INVALID	0x8081

int gen_vector_number(ZydisRegister reg)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);

	if (class != ZYDIS_REGCLASS_XMM && class != ZYDIS_REGCLASS_YMM &&
	    class != ZYDIS_REGCLASS_ZMM)
		return -1;
	return ZydisRegisterGetId(reg);
}

static u64 *find_gpr(struct engine_regs *regs, ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_GPR64)
		return NULL;
	return &regs->gpr[ZydisRegisterGetId(reg)];
}

static struct gen_theme theme_of(const ZydisDecodedOperand *operand)
{
	struct gen_theme theme = { .size = operand->element_size / 8 };

	theme.is_float = operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
			 operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT64;
	if (theme.size > 8 || __builtin_popcount(theme.size) != 1 || gen_one_in(8))
		theme = (struct gen_theme){ .size = 1 << gen_below(4) };
	return theme;
}

static u64 pick_address(void)
{
	static const u64 edges[] = {
		GEN_DATA, GEN_DATA + ENGINE_PAGE_SIZE, GEN_DATA + ENGINE_PAGE_SIZE, GEN_READ_ONLY,
		GEN_DATA_END,
	};
	u64 addr = GEN_DATA + gen_below(2 * ENGINE_PAGE_SIZE);

	if (gen_one_in(4))
		addr = edges[gen_below(ARRAY_SIZE(edges))] - gen_below(1 << gen_below(7));
	if (gen_one_in(100))
		addr |= gen_one_in(2) ? BIT_ULL(63) : 0xffff800000000000ULL;
	return addr & -BIT_ULL(gen_one_in(2) ? 6 : gen_below(6));
}

static void pick_indexes(struct gen_trial *trial, const struct gen_insn *insn, ZydisRegister reg)
{
	unsigned int at, size = insn->info.opcode & 1 ? 8 : 4;

	for (at = 0; at < X86_VECTOR_SIZE; at += size) {
		s64 index = (s64)gen_below(32) - 8;

		memcpy(&trial->start.vector[gen_vector_number(reg)][at], &index, size);
	}
}

/* Change a register, or else the displacement, so that @operand lies at @addr. */
static void aim(struct gen_trial *trial, struct gen_insn *insn, const ZydisDecodedOperand *operand,
		u64 addr)
{
	struct engine_regs *regs = &trial->start.regs;
	u64 *base = find_gpr(regs, operand->mem.base), *index = find_gpr(regs, operand->mem.index);

	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		addr -= regs->base[X86_FS];
	if (operand->mem.segment == ZYDIS_REGISTER_GS)
		addr -= regs->base[X86_GS];
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		pick_indexes(trial, insn, operand->mem.index);
	if (index && index != base) {
		*index = (u64)gen_below(512) - 256;
		addr -= *index * operand->mem.scale;
	}

	if (base) {
		*base = addr - operand->mem.disp.value;
		if (index == base)
			*base = (s64)*base / (1 + operand->mem.scale);
		if (insn->info.address_width == 32 && base != &regs->gpr[X86_RSP])
			*base += gen_bits() << 32;
		return;
	}
	if (operand->mem.base != ZYDIS_REGISTER_NONE)
		addr -= regs->ip + insn->info.length;
	memcpy(insn->bytes + insn->info.raw.disp.offset, &addr, insn->info.raw.disp.size / 8);
}

static void prepare_memory(struct gen_trial *trial, struct gen_insn *insn,
			   const ZydisDecodedOperand *operand)
{
	u64 addr = trial->focus;
	u8 bytes[X86_VECTOR_SIZE];

	/* In a sequence, and between the two sides of movs, accesses overlap. */
	if (trial->count > 1 || insn->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
		addr += gen_below(48) & -BIT(gen_below(6));
	else if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		addr = pick_address();
	aim(trial, insn, operand, addr);

	gen_vector(theme_of(operand), bytes);
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_LDMXCSR ||
	    insn->info.mnemonic == ZYDIS_MNEMONIC_VLDMXCSR) {
		u32 mxcsr = gen_mxcsr() | gen_one_in(8) << 20;

		memcpy(bytes, &mxcsr, sizeof(mxcsr));
	} else if (operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT80) {
		gen_long_double(bytes);
	} else if (operand->size <= 128 && gen_one_in(6)) {
		/* What cmpxchg and scas compare it with. */
		memcpy(bytes, &trial->start.regs.gpr[X86_RAX], 8);
		memcpy(bytes + (operand->size == 64 && gen_one_in(2) ? 4 : 8),
		       &trial->start.regs.gpr[X86_RDX], 8);
	}
	gen_poke(addr, bytes, sizeof(bytes));
}

/* An image that XRSTOR accepts, now and then with one bit of its header wrong. */
static void prepare_restore(struct gen_trial *trial)
{
	u64 header[8] = { gen_below(8), gen_one_in(2) ? X86_XSAVE_COMPACTED | 7 : 0 };
	u32 mxcsr = gen_mxcsr();

	if (gen_one_in(4))
		header[gen_below(8)] ^= BIT_ULL(gen_below(64));
	gen_poke(trial->focus + X86_FXSAVE_SIZE, (u8 *)header, sizeof(header));
	gen_poke(trial->focus + X86_FXSAVE_MXCSR, (u8 *)&mxcsr, sizeof(mxcsr));
}

static void prepare_operands(struct gen_trial *trial, struct gen_insn *insn)
{
	ZydisInstructionCategory category = insn->info.meta.category;
	u64 *gpr = trial->start.regs.gpr;
	int i;

	for (i = 0; i < insn->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];
		int reg = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ?
			  gen_vector_number(operand->reg.value) : -1;

		if (reg >= 0)
			gen_vector(theme_of(operand), trial->start.vector[reg]);
	}
	if (category == ZYDIS_CATEGORY_STRINGOP)
		gpr[X86_RCX] = gen_below(1 << gen_below(9));
	/* Leave alone the protection keys and the tiles. */
	if (category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT)
		gpr[X86_RAX] &= X86_XSAVE_VECTOR_MASK;

	for (i = 0; i < insn->info.operand_count; i++)
		if (insn->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    insn->operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			prepare_memory(trial, insn, &insn->operands[i]);
	if (strstr(ZydisMnemonicGetString(insn->info.mnemonic), "xrstor"))
		prepare_restore(trial);
}

static void prepare_registers(struct gen_state *state)
{
	u64 bits;
	size_t i;

	for (i = 0; i < X86_NR_GPRS; i++)
		state->regs.gpr[i] = i && gen_one_in(12) ? state->regs.gpr[gen_below(i)] :
							   gen_integer();
	state->regs.gpr[X86_RSP] = GEN_DATA + ENGINE_PAGE_SIZE;
	state->regs.flags = FLAGS_ALWAYS_SET | (gen_bits() & (X86_ARITH_FLAGS | X86_DF));
	/* Some instructions straddle the two code pages. */
	state->regs.ip = GEN_CODE + ENGINE_PAGE_SIZE - (gen_one_in(4) ? gen_below(16) : 256);
	gen_segment_bases(&state->regs);

	for (i = 0, bits = gen_bits(); i < sizeof(state->vector); i += sizeof(bits)) {
		bits = bits * 6364136223846793005ULL + 1;
		memcpy((u8 *)state->vector + i, &bits, sizeof(bits));
	}
	for (i = 0; i < X86_NR_OPMASKS; i++)
		state->opmask[i] = gen_one_in(2) ? gen_bits() : gen_integer();
	state->mxcsr = gen_mxcsr();
}

static void prepare_x87(struct gen_state *state)
{
	unsigned int i, top = gen_below(8), depth = gen_one_in(2) ? 7 : gen_below(9);

	state->fcw = X86_FCW_INIT ^ (gen_one_in(2) ? gen_bits() & FCW_MODES : 0);
	state->fsw = top << X87_TOP_SHIFT | (gen_bits() & X87_CONDITIONS);
	if (gen_one_in(16)) {
		state->fcw &= ~FCW_MASK_INVALID;
		state->fsw |= gen_one_in(2) ? FSW_PENDING_INVALID : 0;
	}
	state->x87_in_use = 0;
	for (i = 0; i < depth; i++) {
		state->x87_in_use |= BIT((top + i) % 8);
		gen_long_double(state->x87[i]);
	}
}

void gen_trial_prepare(struct gen_trial *trial)
{
	unsigned int i;

	prepare_registers(&trial->start);
	prepare_x87(&trial->start);
	trial->initial = gen_one_in(16) ? gen_bits() & ~BIT(X86_XSAVE_X87) : 0;
	trial->focus = pick_address();
	for (i = trial->count; i--;)
		prepare_operands(trial, &trial->insns[i]);
}

static void print_bytes(const char *name, const u8 *bytes, int size)
{
	printf("#   %-6s", name);
	while (size--)
		printf("%s%02x", size % 8 == 7 ? " " : "", bytes[size]);
	printf("\n");
}

static void print_register(const struct gen_trial *trial, ZydisRegister reg)
{
	struct engine_regs regs = trial->start.regs;
	const char *name = ZydisRegisterGetString(reg);

	if (gen_vector_number(reg) >= 0)
		print_bytes(name, trial->start.vector[gen_vector_number(reg)],
			    ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8);
	else if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK)
		print_bytes(name, (u8 *)&trial->start.opmask[ZydisRegisterGetId(reg)], 8);
	else if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_X87)
		print_bytes(name, trial->start.x87[ZydisRegisterGetId(reg)], SF80_SIZE);
	else if (find_gpr(&regs, reg))
		print_bytes(name, (u8 *)find_gpr(&regs, reg), 8);
}

void gen_trial_print(const struct gen_trial *trial)
{
	unsigned int i, n;

	printf("#   flags %llx, mxcsr %x, fcw %x, fsw %x, operand at %llx%s\n",
	       trial->start.regs.flags, trial->start.mxcsr, trial->start.fcw, trial->start.fsw,
	       trial->focus, trial->doubt ? ", partly unknown" : "");
	if (trial->focus >= GEN_DATA && trial->focus + 32 <= GEN_DATA_END)
		print_bytes("now", (u8 *)trial->focus, 32);
	for (i = 0; i < trial->count && i <= trial->ran; i++) {
		const struct gen_insn *insn = &trial->insns[i];

		printf("#  %s\n", gen_describe(insn));
		for (n = 0; trial->count == 1 && n < insn->info.operand_count; n++)
			if (insn->operands[n].type == ZYDIS_OPERAND_TYPE_REGISTER)
				print_register(trial, insn->operands[n].reg.value);
	}
}
