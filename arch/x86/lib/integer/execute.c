// SPDX-License-Identifier: GPL-2.0
/* Admits an instruction, reads its r/m operand, and hands it to its family. */
#include "arch/x86/lib/integer/execute.h"

static enum x86_isa isa_of(const struct x86_insn *insn)
{
	static const u8 isas[X86_NR_OPS] = {
		[X86_OP_MOVBE]			= X86_ISA_MOVBE,
		[X86_OP_LAHF ... X86_OP_SAHF]	= X86_ISA_LAHF,
		[X86_OP_XGETBV]			= X86_ISA_XSAVE,
		[X86_OP_ADCX ... X86_OP_ADOX]	= X86_ISA_ADX,
		[X86_OP_MULX]			= X86_ISA_BMI2,
		[X86_OP_SHLX ... X86_OP_RORX]	= X86_ISA_BMI2,
		[X86_OP_POPCNT]			= X86_ISA_POPCNT,
		[X86_OP_ANDN ... X86_OP_BLSR]	= X86_ISA_BMI1,
		[X86_OP_BZHI ... X86_OP_PEXT]	= X86_ISA_BMI2,
		[X86_OP_CRC32]			= X86_ISA_SSE42,
	};

	if (insn->op == X86_OP_CMPXCHG_PAIR && (insn->flags & X86_INSN_W))
		return X86_ISA_CX16;
	return isas[array_index_nospec(insn->op, X86_NR_OPS)];
}

static enum pmu_ext_stop stop_of(enum x86_op op)
{
	switch (op) {
	case X86_OP_UNKNOWABLE:
		return PMU_EXT_STOP_UNKNOWABLE;
	case X86_OP_FAULT:
	case X86_OP_SYSRET:
		return PMU_EXT_STOP_FAULT;
	case X86_OP_SYSCALL:
	case X86_OP_INT:
		return PMU_EXT_STOP_SYSCALL;
	default:
		return PMU_EXT_STOP_UNSUPPORTED;
	}
}

enum pmu_ext_stop x86_integer_admit(const struct x86_cpu *cpu, struct x86_insn *insn)
{
	if (insn->op < X86_OP_FIRST_CONTROL)
		return stop_of(insn->op);
	/* AMD and Intel disagree on what prefix 66 does to a branch. */
	if (insn->op <= X86_OP_RET && insn->size != 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	/* And on how much a 16-bit movsxd reads. */
	if (insn->op == X86_OP_MOVSX && insn->opcode == 0x63 && insn->size == 2)
		return PMU_EXT_STOP_UNSUPPORTED;

	/* Older CPUs ignore the prefix that makes these two. */
	if (insn->op == X86_OP_TZCNT && !x86_cpu_has(cpu, X86_ISA_TZCNT))
		insn->op = X86_OP_BSF;
	if (insn->op == X86_OP_LZCNT && !x86_cpu_has(cpu, X86_ISA_LZCNT))
		insn->op = X86_OP_BSR;
	return x86_cpu_has(cpu, isa_of(insn)) ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_FAULT;
}

/* A bit offset in a register reaches beyond the operand, in either direction. */
static u64 rm_address(const struct engine *engine, const struct x86_insn *insn)
{
	u64 addr = x86_address(engine, insn), segment = engine->gpr[insn->segment];

	if (insn->op < X86_OP_BT || insn->op > X86_OP_BTC || (insn->flags & X86_INSN_IMM))
		return addr;
	addr += (as_signed(x86_reg(engine, insn), insn->size) >> 3) & -(s64)insn->size;
	return segment + ((addr - segment) & size_mask(x86_address_size(insn)));
}

static enum pmu_ext_stop read_rm(struct engine *engine, const struct x86_insn *insn, u64 *rm)
{
	unsigned int kind = MEMORY_LOAD;

	if (!(insn->flags & X86_INSN_MEM)) {
		*rm = x86_operand(engine, insn, insn->rm, insn->rm_size);
		return PMU_EXT_STOP_NONE;
	}
	engine->operand = rm_address(engine, insn);
	if (insn->flags & X86_INSN_UPDATES)
		kind = x86_update_kind(insn);
	return memory_load(&engine->memory, engine->operand, insn->rm_size, kind, rm);
}

enum pmu_ext_stop x86_write_rm(struct engine *engine, const struct x86_insn *insn, u64 value)
{
	if (!(insn->flags & X86_INSN_MEM)) {
		x86_set_operand(engine, insn, insn->rm, value);
		return PMU_EXT_STOP_NONE;
	}
	if (insn->flags & X86_INSN_UPDATES)
		return memory_store(&engine->memory, engine->operand, insn->size, MEMORY_QUIET,
				    value);
	return memory_store(&engine->memory, x86_address(engine, insn), insn->size, MEMORY_STORE,
			    value);
}

enum pmu_ext_stop x86_execute(struct engine *engine, const struct x86_insn *insn)
{
	u64 rm = 0;

	if (insn->flags & X86_INSN_READS) {
		enum pmu_ext_stop stop = read_rm(engine, insn, &rm);

		if (stop)
			return stop;
	}
	if (insn->op < X86_OP_FIRST_MOVE)
		return x86_run_control(engine, insn, rm);
	if (insn->op < X86_OP_FIRST_ARITH)
		return x86_run_move(engine, insn, rm);
	if (insn->op < X86_OP_FIRST_SHIFT)
		return x86_run_arith(engine, insn, rm);
	if (insn->op < X86_OP_FIRST_BITS)
		return x86_run_shift(engine, insn, rm);
	if (insn->op < X86_OP_FIRST_STRING)
		return x86_run_bits(engine, insn, rm);
	return x86_run_string(engine, insn);
}
