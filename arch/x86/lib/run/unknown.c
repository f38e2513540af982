// SPDX-License-Identifier: GPL-2.0
/*
 * Lets general registers be unknown, so that a window can pass what only moves or stores such
 * a value. The kernel reads the clock on its way out of every system call, and in each wake-up.
 *
 * While a register is unknown, instructions run one at a time. One that reads nothing unknown
 * runs as ever. Of one that does, the results become unknown, if it is plain enough to list them.
 */
#include "arch/x86/lib/integer/execute.h"
#include "arch/x86/lib/run/code.h"

#define REG(name)	BIT(X86_##name)
/* All that any instruction uses without naming it, but for rsp, which is never unknown. */
#define IMPLICIT_REGS	(REG(RAX) | REG(RCX) | REG(RDX) | REG(RBX) | REG(RBP) | REG(RSI) | REG(RDI))

struct effects {
	u32 reads;		/* registers, but for those of an address */
	u32 writes;
	bool plain;		/* it does no more than this says, and cannot fault but in memory */
	bool stores;		/* to r/m */
	bool sets_flags;
};

static u32 reg_bit(const struct x86_insn *insn, unsigned int reg, unsigned int size)
{
	return BIT(x86_is_high_byte(insn, reg, size) ? reg % 4 : reg % X86_NR_GPRS);
}

static u32 address_regs(const struct x86_insn *insn)
{
	return insn->flags & X86_INSN_MEM ? BIT(insn->base % 32) | BIT(insn->index % 32) : 0;
}

static u32 clock_regs(const struct x86_insn *insn)
{
	if (insn->op != X86_OP_UNKNOWABLE || insn->map != X86_MAP_0F)
		return 0;
	if (insn->opcode == 0x01 && insn->modrm == 0xf9)
		return REG(RAX) | REG(RDX) | REG(RCX);
	return insn->opcode == 0x31 ? REG(RAX) | REG(RDX) : 0;
}

/* For an operation with one result, which is reg or r/m. */
static struct effects result_of(const struct x86_insn *insn, u32 reg, u32 rm, u32 sources)
{
	bool to_reg = insn->flags & X86_INSN_TO_REG;

	return (struct effects){
		.reads = sources | (insn->flags & X86_INSN_READS ? rm : 0) |
			 (insn->flags & X86_INSN_BY_CL ? REG(RCX) : 0),
		.writes = to_reg ? reg : rm,
		.plain = true,
		.stores = !to_reg && !rm,
		.sets_flags = insn->op >= X86_OP_FIRST_ARITH,
	};
}

static struct effects effects_of(const struct x86_insn *insn)
{
	u32 rm = insn->flags & X86_INSN_MEM ? 0 : reg_bit(insn, insn->rm, insn->rm_size);
	u32 reg = reg_bit(insn, insn->reg, insn->size);
	u32 second = insn->flags & X86_INSN_IMM ? 0 : reg;
	struct effects effects;

	switch (insn->op) {
	case X86_OP_INVALID ... X86_OP_JCC:
		return (struct effects){ .writes = clock_regs(insn), .plain = clock_regs(insn) };
	case X86_OP_JMP:
	case X86_OP_CALL:
	case X86_OP_RET:
	case X86_OP_PUSHF:
	case X86_OP_POPF:
	case X86_OP_NOP:
		return (struct effects){};
	case X86_OP_IND_JMP:
	case X86_OP_IND_CALL:
		return (struct effects){ .reads = rm };
	case X86_OP_PUSH:
		return (struct effects){
			.reads = insn->flags & X86_INSN_IMM ? 0 : rm, .plain = rm
		};
	case X86_OP_POP:
		return (struct effects){ .writes = rm, .plain = rm };
	case X86_OP_MOV:
		return result_of(insn, reg, rm, insn->flags & X86_INSN_TO_REG ? 0 : second);
	case X86_OP_MOV_IMM64:
	case X86_OP_MOVZX:
	case X86_OP_MOVSX:
	case X86_OP_SETCC:
	case X86_OP_INC ... X86_OP_NEG:
	case X86_OP_SHL ... X86_OP_ROR:
	case X86_OP_BSWAP:
		return result_of(insn, reg, rm, 0);
	case X86_OP_LEA:
		return result_of(insn, reg, rm, address_regs(insn));
	case X86_OP_CMOV:
	case X86_OP_SHLD:
	case X86_OP_SHRD:
		return result_of(insn, reg, rm, reg);
	case X86_OP_ADD ... X86_OP_SBB:
	case X86_OP_IMUL:
		effects = result_of(insn, reg, rm, second);
		if (insn->op == X86_OP_CMP || insn->op == X86_OP_TEST) {
			effects.writes = 0;
			effects.stores = false;
		} else if (insn->op == X86_OP_XOR && second && rm && insn->reg == insn->rm) {
			effects.reads = 0;
		}
		return effects;
	case X86_OP_MUL_WIDE:
	case X86_OP_IMUL_WIDE:
		return (struct effects){ rm | REG(RAX), REG(RAX) | (insn->size > 1) * REG(RDX),
					 .plain = true, .sets_flags = true };
	case X86_OP_CBW:
		return (struct effects){ REG(RAX), REG(RAX), .plain = true };
	default:
		/* A byte operand may be a high one, which the implicit registers hold. */
		return (struct effects){
			.reads = IMPLICIT_REGS | reg | rm | BIT(insn->vvvv % X86_NR_GPRS),
		};
	}
}

/* The accesses are real even if their values are not known, and may stop the window. */
static enum pmu_ext_stop pass_accesses(struct engine *engine, const struct x86_insn *insn,
				       const struct effects *effects)
{
	struct engine_memory *memory = &engine->memory;
	u64 addr = x86_address(engine, insn), *rsp = &engine->gpr[X86_RSP];
	unsigned int size = at_most(insn->size, sizeof(u64));
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;
	u64 value = 0, unknown;

	if (insn->op == X86_OP_PUSH) {
		stop = memory_store_bytes(memory, *rsp - size, &value, size, U64_MAX, U64_MAX);
		*rsp -= stop ? 0 : size;
	} else if (insn->op == X86_OP_POP) {
		/* Only its load can have found something unknown. */
		*rsp += size;
	} else if (effects->stores) {
		stop = memory_store_bytes(memory, addr, &value, size, U64_MAX, U64_MAX);
	} else if ((insn->flags & X86_INSN_MEM) && (insn->flags & X86_INSN_READS)) {
		stop = memory_load_bytes(memory, addr, &value, at_most(insn->rm_size, size),
					 U64_MAX, &unknown);
	}
	return stop;
}

static enum pmu_ext_stop pass(struct engine *engine, struct x86_insn *insn,
			      const struct effects *effects)
{
	u64 ip = engine->gpr[X86_REG_IP];
	enum pmu_ext_stop stop;

	if (!effects->plain || (effects->writes & REG(RSP)))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	stop = clock_regs(insn) ? PMU_EXT_STOP_NONE : x86_admit(&engine->cpu, insn);
	engine->gpr[X86_REG_IP] = ip + insn->len;
	stop = stop ?: pass_accesses(engine, insn, effects);
	if (!stop) {
		engine->unknown_regs |= effects->writes;
		if (effects->sets_flags)
			x86_flags_set(&engine->flags, 0, X86_ARITH_FLAGS);
		engine->budget.insns++;
		ip += insn->len;
	}
	x86_code_resume_at(engine, ip);
	return stop;
}

/* Returns PMU_EXT_STOP_NONE if the instruction ran. */
static enum pmu_ext_stop run_known(struct engine *engine, struct engine_branch_log *log)
{
	u32 pause = engine->budget.pause, next = engine->budget.insns + 1;
	enum pmu_ext_stop stop;

	engine->budget.pause = next;
	stop = x86_run(engine, log);
	/* An observer may have asked for a pause of its own. */
	if (engine->budget.pause == next)
		engine->budget.pause = pause;
	return engine->budget.insns == next ? PMU_EXT_STOP_NONE : stop;
}

static enum pmu_ext_stop step(struct engine *engine, struct engine_branch_log *log)
{
	struct effects effects;
	enum pmu_ext_stop stop;
	struct x86_insn insn;

	stop = x86_code_peek(engine, &insn);
	if (stop)
		return stop;
	if ((address_regs(&insn) & engine->unknown_regs) && insn.op != X86_OP_LEA &&
	    insn.op != X86_OP_NOP)
		return PMU_EXT_STOP_UNKNOWN_VALUE;

	effects = effects_of(&insn);
	if (clock_regs(&insn) || (effects.reads & engine->unknown_regs))
		return pass(engine, &insn, &effects);
	stop = run_known(engine, log);
	/* A narrower result leaves the rest of its register as it was. */
	if (!stop && insn.size >= 4)
		engine->unknown_regs &= ~effects.writes;
	return stop == PMU_EXT_STOP_UNKNOWN_VALUE ? pass(engine, &insn, &effects) : stop;
}

enum pmu_ext_stop x86_run_past_unknowns(struct engine *engine, struct engine_branch_log *log)
{
	enum pmu_ext_stop stop;

	do {
		if (!engine->unknown_regs) {
			stop = x86_run(engine, log);
			if (stop != PMU_EXT_STOP_UNKNOWABLE && stop != PMU_EXT_STOP_UNKNOWN_VALUE)
				return stop;
		}
		if (log->count >= log->capacity)
			return PMU_EXT_STOP_ENOUGH;
		stop = budget_extend(&engine->budget, engine->memory.host) ?: step(engine, log);
	} while (!stop);
	return stop;
}
