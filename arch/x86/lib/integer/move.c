// SPDX-License-Identifier: GPL-2.0
/* Instructions that move values and flags about without computing anything. */
#include "arch/x86/lib/integer/execute.h"

#define LOW_FLAGS	(X86_ARITH_FLAGS & 0xff)
#define FLAG_ALWAYS_SET	0x02

static u64 imm64(const struct x86_insn *insn)
{
	return (u64)insn->disp << 32 | (u32)insn->imm;
}

static enum pmu_ext_stop load_accumulator(struct engine *engine, const struct x86_insn *insn,
					  u64 offset)
{
	enum pmu_ext_stop stop;
	u64 value;

	offset &= size_mask(x86_address_size(insn));
	stop = memory_load(&engine->memory, engine->gpr[insn->segment] + offset, insn->size,
			   MEMORY_LOAD, &value);
	if (!stop)
		x86_set_gpr(engine, X86_RAX, insn->size, value);
	return stop;
}

static enum pmu_ext_stop move_offset(struct engine *engine, const struct x86_insn *insn)
{
	if (insn->flags & X86_INSN_TO_REG)
		return load_accumulator(engine, insn, imm64(insn));
	return memory_store(&engine->memory, engine->gpr[insn->segment] + imm64(insn), insn->size,
			    MEMORY_STORE, engine->gpr[X86_RAX]);
}

static enum pmu_ext_stop move(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	bool to_reg = insn->flags & X86_INSN_TO_REG;
	u64 value = to_reg ? rm : x86_reg_or_imm(engine, insn);

	if (insn->op == X86_OP_MOVBE)
		value = __builtin_bswap64(value) >> (64 - insn->size * 8);
	return to_reg ? x86_write_reg(engine, insn, value) : x86_write_rm(engine, insn, value);
}

static enum pmu_ext_stop conditional(struct engine *engine, const struct x86_insn *insn,
				     u64 rm)
{
	enum x86_truth truth = x86_flags_test(&engine->flags, insn->opcode & 15);

	if (truth == X86_UNDEFINED)
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (insn->op == X86_OP_SETCC)
		return x86_write_rm(engine, insn, truth);
	return x86_write_reg(engine, insn, truth ? rm : x86_reg(engine, insn));
}

static enum pmu_ext_stop move_flags(struct engine *engine, enum x86_op op)
{
	struct x86_flag_bits bits = x86_flags_get(&engine->flags);

	switch (op) {
	case X86_OP_LAHF:
		if (bits.undefined & LOW_FLAGS)
			return PMU_EXT_STOP_UNKNOWN_VALUE;
		x86_set_high_byte(engine, X86_RAX, bits.set | FLAG_ALWAYS_SET);
		break;
	case X86_OP_SAHF:
		x86_flags_update(&engine->flags, LOW_FLAGS, engine->gpr[X86_RAX] >> 8, 0);
		break;
	case X86_OP_CMC:
		if (bits.undefined & X86_CF)
			return PMU_EXT_STOP_UNKNOWN_VALUE;
		x86_flags_update(&engine->flags, X86_CF, ~bits.set, 0);
		break;
	case X86_OP_CLD:
		engine->other_flags &= ~(u64)X86_DF;
		break;
	case X86_OP_STD:
		engine->other_flags |= X86_DF;
		break;
	default:
		x86_flags_update(&engine->flags, X86_CF, op == X86_OP_STC ? X86_CF : 0, 0);
		break;
	}
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop xgetbv(struct engine *engine)
{
	u32 which = engine->gpr[X86_RCX];

	/* Register 1 tells which state is in use, which the CPU need not track exactly. */
	if (which)
		return which == 1 ? PMU_EXT_STOP_UNKNOWABLE : PMU_EXT_STOP_FAULT;
	engine->gpr[X86_RAX] = (u32)engine->cpu.xcr0;
	engine->gpr[X86_RDX] = engine->cpu.xcr0 >> 32;
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_run_move(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	u64 rax = engine->gpr[X86_RAX];
	struct memory_page *page;

	switch (insn->op) {
	case X86_OP_NOP:
		return PMU_EXT_STOP_NONE;
	case X86_OP_MOV:
	case X86_OP_MOVZX:
	case X86_OP_MOVBE:
		return move(engine, insn, rm);
	case X86_OP_MOV_IMM64:
		return x86_write_rm(engine, insn, imm64(insn));
	case X86_OP_MOV_OFFSET:
		return move_offset(engine, insn);
	case X86_OP_MOVSX:
		return x86_write_reg(engine, insn, as_signed(rm, insn->rm_size));
	case X86_OP_LEA:
		return x86_write_reg(engine, insn,
				     x86_address(engine, insn) - engine->gpr[insn->segment]);
	case X86_OP_XCHG:
		return x86_write_rm(engine, insn, x86_reg(engine, insn)) ?:
		       x86_write_reg(engine, insn, rm);
	case X86_OP_CMOV:
	case X86_OP_SETCC:
		return conditional(engine, insn, rm);
	case X86_OP_CBW:
		x86_set_gpr(engine, X86_RAX, insn->size, as_signed(rax, insn->size / 2));
		return PMU_EXT_STOP_NONE;
	case X86_OP_CWD:
		x86_set_gpr(engine, X86_RDX, insn->size, -(u64)sign_of(rax, insn->size));
		return PMU_EXT_STOP_NONE;
	case X86_OP_XLAT:
		return load_accumulator(engine, insn, engine->gpr[X86_RBX] + (u8)rax);
	case X86_OP_CLFLUSH:
		return memory_map(&engine->memory, x86_address(engine, insn), ENGINE_PAGE_READ,
				  &page);
	case X86_OP_RDSSP:
		return engine->memory.host->shadow_stack ? PMU_EXT_STOP_UNKNOWABLE :
							   PMU_EXT_STOP_NONE;
	case X86_OP_XGETBV:
		return xgetbv(engine);
	case X86_OP_SYSTEM:
		return x86_run_system(engine, insn);
	default:
		return move_flags(engine, insn->op);
	}
}
