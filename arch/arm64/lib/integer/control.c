// SPDX-License-Identifier: GPL-2.0
/* Branches, signed return addresses and system registers. */
#include "arch/arm64/lib/core/handlers.h"

/* CRn, CRm and op2 of the registers that a thread may name. */
enum system_register {
	REG_CTR		= 0x001,
	REG_DCZID	= 0x007,
	REG_RNDR	= 0x120,
	REG_RNDRRS	= 0x121,
	REG_NZCV	= 0x210,
	REG_FPCR	= 0x220,
	REG_FPSR	= 0x221,
	REG_TPIDR	= 0x682,
	REG_CNTFRQ	= 0x700,
	REG_CNTVCTSS	= 0x706,
};

#define DCZID_PROHIBITED	BIT(4)
#define FPCR_ROUNDING		(3U << 22)

static enum pmu_ext_stop branch(struct engine *engine, enum engine_branch_class class, bool taken,
				u64 target)
{
	target = a64_untagged(target);
	if (taken && ((s64)target < 0 || target % 4))
		return PMU_EXT_STOP_FAULT;
	if (class == BRANCH_CALL || class == BRANCH_ZERO_CALL || class == BRANCH_IND_CALL)
		a64_set(engine, ARM64_LR, engine->pc + 4);
	engine->class = class;
	engine->taken = taken;
	engine->target = target;
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop branch_if(struct engine *engine, u32 word, unsigned int width, bool taken)
{
	return branch(engine, BRANCH_JCC, taken, engine->pc + a64_signed_field(word, 5, width) * 4);
}

enum pmu_ext_stop a64_jump(struct engine *engine, u32 word, unsigned int op)
{
	s64 offset = a64_signed_field(word, 0, 26) * 4;
	enum engine_branch_class call = offset == 4 ? BRANCH_ZERO_CALL : BRANCH_CALL;

	return branch(engine, word >> 31 ? call : BRANCH_JMP, true, engine->pc + offset);
}

enum pmu_ext_stop a64_jump_if(struct engine *engine, u32 word, unsigned int op)
{
	return branch_if(engine, word, 19, a64_condition(engine, a64_field(word, 0, 4)));
}

enum pmu_ext_stop a64_jump_if_zero(struct engine *engine, u32 word, unsigned int op)
{
	bool nonzero = a64_get(engine, RD(word)) & size_mask(a64_width(word));

	return branch_if(engine, word, 19, nonzero == a64_field(word, 24, 1));
}

enum pmu_ext_stop a64_jump_if_bit(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int bit = word >> 31 << 5 | a64_field(word, 19, 5);

	return branch_if(engine, word, 14,
			 (a64_get(engine, RD(word)) >> bit & 1) == a64_field(word, 24, 1));
}

enum pmu_ext_stop a64_jump_register(struct engine *engine, u32 word, unsigned int op)
{
	return branch(engine, op, true, a64_get(engine, RN(word)));
}

/* Authenticating is stripping, which is exact unless the CPU's check would fail. */
enum pmu_ext_stop a64_return_signed(struct engine *engine, u32 word, unsigned int op)
{
	return branch(engine, BRANCH_RET, true, engine->x[ARM64_LR] & ~engine->cpu.pac_mask);
}

/* @op is the register that a hint implies, or 0 for Rd. */
enum pmu_ext_stop a64_strip(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int reg = a64_within(op ?: RD(word), ARRAY_SIZE(engine->x));
	u64 pointer = a64_get(engine, reg), mask = engine->cpu.pac_mask;

	if (mask && (s64)a64_untagged(pointer) < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	a64_set(engine, reg, pointer & ~mask);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sign_lr(struct engine *engine, u32 word, unsigned int op)
{
	if (!engine->cpu.pac_mask)
		return PMU_EXT_STOP_NONE;
	if (a64_is_signed(engine, ARM64_LR) ||
	    (engine->x[ARM64_LR] & (engine->cpu.pac_mask | BIT_ULL(55))))
		return PMU_EXT_STOP_UNSUPPORTED;
	engine->signed_regs |= BIT(ARM64_LR);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_stop(struct engine *engine, u32 word, unsigned int op)
{
	return op;
}

/* Hints and barriers: nop, yield, csdb, bti, and chkfeat with no feature on. */
enum pmu_ext_stop a64_nothing(struct engine *engine, u32 word, unsigned int op)
{
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_read_system(struct engine *engine, u32 word, unsigned int op)
{
	u64 value;

	switch (a64_field(word, 5, 11)) {
	case REG_TPIDR:
		value = engine->tpidr;
		break;
	case REG_NZCV:
		value = (u64)engine->nzcv << A64_NZCV_SHIFT;
		break;
	case REG_DCZID:
		value = engine->cpu.dczid;
		break;
	case REG_FPCR:
		if (!a64_need_vectors(engine))
			return PMU_EXT_STOP_UNKNOWN_VALUE;
		value = engine->fpcr;
		break;
	case REG_FPSR:
		/* Its exception flags are not followed. */
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	case REG_CTR:
	case REG_RNDR ... REG_RNDRRS:
	case REG_CNTFRQ ... REG_CNTVCTSS:
		return PMU_EXT_STOP_UNKNOWABLE;
	default:
		return PMU_EXT_STOP_UNSUPPORTED;
	}
	a64_set(engine, RD(word), value);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_write_system(struct engine *engine, u32 word, unsigned int op)
{
	u64 value = a64_get(engine, RD(word));

	switch (a64_field(word, 5, 11)) {
	case REG_NZCV:
		engine->nzcv = value >> A64_NZCV_SHIFT & 15;
		return PMU_EXT_STOP_NONE;
	case REG_FPCR:
		/* Which other bits can be set is up to the CPU. */
		if ((value & ~(u64)FPCR_ROUNDING) || !a64_need_vectors(engine))
			return PMU_EXT_STOP_UNSUPPORTED;
		engine->fpcr = value;
		return PMU_EXT_STOP_NONE;
	case REG_FPSR:
		return PMU_EXT_STOP_NONE;
	default:
		return PMU_EXT_STOP_UNSUPPORTED;
	}
}

enum pmu_ext_stop a64_zero_block(struct engine *engine, u32 word, unsigned int op)
{
	static const u8 zeros[MEMORY_LINE_SIZE];
	u64 size = 4ULL << (engine->cpu.dczid & 15);
	u64 addr = a64_untagged(a64_get(engine, RD(word))) & -size;
	unsigned int part = min_t(u64, size, sizeof(zeros));
	enum pmu_ext_stop stop;

	if (engine->cpu.dczid & DCZID_PROHIBITED)
		return PMU_EXT_STOP_FAULT;
	stop = memory_store_prepare(&engine->memory, addr, size);
	for (u64 done = 0; !stop && done < size; done += part)
		stop = memory_store_bytes(&engine->memory, addr + done, zeros, part, U64_MAX, 0);
	return stop;
}
