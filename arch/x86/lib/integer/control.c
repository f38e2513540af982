// SPDX-License-Identifier: GPL-2.0
/* Branches and the stack. */
#include "arch/x86/lib/integer/execute.h"

#define OPCODE_LOOPNE	0xe0
#define OPCODE_LOOPE	0xe1
#define OPCODE_JRCXZ	0xe3

#define FLAG_IOPL	0x003000U
#define FLAG_NT		0x004000U
#define FLAG_ID		0x200000U

static enum pmu_ext_stop push(struct engine *engine, unsigned int size, u64 value)
{
	u64 *rsp = &engine->gpr[X86_RSP];
	enum pmu_ext_stop stop = memory_store(&engine->memory, *rsp - size, size, MEMORY_STORE,
					      value);

	if (!stop)
		*rsp -= size;
	return stop;
}

static enum pmu_ext_stop peek(struct engine *engine, unsigned int size, u64 *value)
{
	return memory_load(&engine->memory, engine->gpr[X86_RSP], size, MEMORY_LOAD, value);
}

static enum pmu_ext_stop jump_if(struct engine *engine, const struct x86_insn *insn,
				 enum x86_truth truth, u64 target)
{
	if (truth == X86_UNDEFINED)
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (truth && target >= X86_USER_LIMIT) {
		enum pmu_ext_stop stop = x86_kernel_branch(engine, x86_insn_class(insn), target,
							   engine->gpr[X86_REG_IP]);

		if (stop)
			return stop;
	}
	engine->taken = truth;
	if (truth)
		engine->gpr[X86_REG_IP] = target;
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop call(struct engine *engine, const struct x86_insn *insn, u64 target)
{
	u64 next = engine->gpr[X86_REG_IP];

	return jump_if(engine, insn, X86_TRUE, target) ?: push(engine, 8, next);
}

static enum pmu_ext_stop ret(struct engine *engine, const struct x86_insn *insn)
{
	enum pmu_ext_stop stop;
	u64 target;

	stop = peek(engine, 8, &target) ?: jump_if(engine, insn, X86_TRUE, target);
	if (!stop)
		engine->gpr[X86_RSP] += 8 + (u16)insn->imm;
	return stop;
}

static enum pmu_ext_stop loop(struct engine *engine, const struct x86_insn *insn, u64 target)
{
	unsigned int size = x86_address_size(insn);
	u64 count = x86_gpr(engine, X86_RCX, size);
	enum x86_truth truth = count != 1;
	enum pmu_ext_stop stop;

	if (insn->opcode == OPCODE_JRCXZ)
		return jump_if(engine, insn, !count, target);
	if (insn->opcode == OPCODE_LOOPE || insn->opcode == OPCODE_LOOPNE) {
		/* Some AMD CPUs let a repeat prefix choose the condition. */
		if (insn->pp >= X86_PP_F3)
			return PMU_EXT_STOP_UNSUPPORTED;
		if (truth)
			truth = x86_flags_test(&engine->flags,
					       insn->opcode == OPCODE_LOOPE ? X86_CC_E : X86_CC_NE);
	}
	stop = jump_if(engine, insn, truth, target);
	if (!stop)
		x86_set_gpr(engine, X86_RCX, size, count - 1);
	return stop;
}

/* The destination sees rsp as it is after the pop. */
static enum pmu_ext_stop pop(struct engine *engine, const struct x86_insn *insn)
{
	enum pmu_ext_stop stop;
	u64 value;

	stop = peek(engine, insn->size, &value);
	if (stop)
		return stop;
	engine->gpr[X86_RSP] += insn->size;
	stop = x86_write_rm(engine, insn, value);
	if (stop)
		engine->gpr[X86_RSP] -= insn->size;
	return stop;
}

static enum pmu_ext_stop push_flags(struct engine *engine, unsigned int size)
{
	struct x86_flag_bits bits = x86_flags_get(&engine->flags);
	u64 value = (engine->other_flags & ~(u64)X86_RF) | bits.set;
	u64 unknown = (bits.undefined & 0xff ? 1 : 0) | (bits.undefined >> 8 ? 2 : 0);
	enum pmu_ext_stop stop;

	/* The kernel saves its flags at most locks, for IF alone. Any value does for the rest. */
	if (engine->memory.host->kernel)
		unknown = 0;
	stop = memory_store_bytes(&engine->memory, engine->gpr[X86_RSP] - size, &value, size,
				  U64_MAX, unknown);
	if (!stop)
		engine->gpr[X86_RSP] -= size;
	return stop;
}

static enum pmu_ext_stop pop_flags(struct engine *engine, unsigned int size)
{
	u64 writable = (X86_DF | FLAG_NT | FLAG_ID) & size_mask(size);
	bool kernel = engine->memory.host->kernel;
	enum pmu_ext_stop stop;
	u64 value;

	stop = peek(engine, size, &value);
	if (stop)
		return stop;
	if (value & (kernel ? X86_TF : X86_TF | X86_AC))
		return PMU_EXT_STOP_UNSUPPORTED;
	if (kernel)
		x86_kernel_set_flags(engine, (X86_IF | FLAG_IOPL | X86_AC) & size_mask(size),
				     value);
	engine->other_flags = (engine->other_flags & ~writable) | (value & writable);
	x86_flags_set(&engine->flags, value & X86_ARITH_FLAGS, 0);
	engine->gpr[X86_RSP] += size;
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop enter(struct engine *engine, const struct x86_insn *insn)
{
	u64 frame = engine->gpr[X86_RSP] - 8, top = frame - (u16)insn->imm;
	unsigned int nesting = insn->imm >> 16 & 31;
	enum pmu_ext_stop stop;

	if (nesting || insn->size != 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	/* The CPU makes sure that the new top of the stack is writable. */
	stop = memory_store_prepare(&engine->memory, top, 8) ?: push(engine, 8,
								     engine->gpr[X86_RBP]);
	if (stop)
		return stop;
	engine->gpr[X86_RBP] = frame;
	engine->gpr[X86_RSP] = top;
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop leave(struct engine *engine, unsigned int size)
{
	u64 frame = engine->gpr[X86_RBP], saved;
	enum pmu_ext_stop stop = memory_load(&engine->memory, frame, size, MEMORY_LOAD, &saved);

	if (stop)
		return stop;
	engine->gpr[X86_RSP] = frame + size;
	x86_set_gpr(engine, X86_RBP, size, saved);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_run_control(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	u64 target = engine->gpr[X86_REG_IP] + insn->imm;

	switch (insn->op) {
	case X86_OP_JCC:
		return jump_if(engine, insn, x86_flags_test(&engine->flags, insn->opcode & 15),
			       target);
	case X86_OP_LOOP:
		return loop(engine, insn, target);
	case X86_OP_JMP:
		return jump_if(engine, insn, X86_TRUE, target);
	case X86_OP_IND_JMP:
		return jump_if(engine, insn, X86_TRUE, rm);
	case X86_OP_CALL:
		return call(engine, insn, target);
	case X86_OP_IND_CALL:
		return call(engine, insn, rm);
	case X86_OP_RET:
		return ret(engine, insn);
	case X86_OP_PUSH:
		return push(engine, insn->size, insn->flags & X86_INSN_IMM ? (u64)insn->imm : rm);
	case X86_OP_POP:
		return pop(engine, insn);
	case X86_OP_PUSHF:
		return push_flags(engine, insn->size);
	case X86_OP_POPF:
		return pop_flags(engine, insn->size);
	case X86_OP_ENTER:
		return enter(engine, insn);
	default:
		return leave(engine, insn->size);
	}
}
