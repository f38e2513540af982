/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs any general-purpose instruction from its decoded form. The main loop has
 * a quicker way for the common ones, and comes here for the rest.
 */
#ifndef PMU_EXT_X86_EXECUTE_H
#define PMU_EXT_X86_EXECUTE_H

#include "arch/x86/lib/core/machine.h"

/* x86_admit() for all but vector and x87 instructions. */
enum pmu_ext_stop x86_integer_admit(const struct x86_cpu *cpu, struct x86_insn *insn);

/**
 * x86_execute() - Run an instruction that x86_integer_admit() accepted.
 * @engine: The engine. A branch sets its taken, and X86_REG_IP to the target.
 * @insn: The instruction.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_execute(struct engine *engine, const struct x86_insn *insn);

/* The families of x86_execute(). With X86_INSN_READS, @rm is that operand, zero-extended. */
enum pmu_ext_stop x86_run_control(struct engine *engine, const struct x86_insn *insn, u64 rm);
enum pmu_ext_stop x86_run_move(struct engine *engine, const struct x86_insn *insn, u64 rm);
enum pmu_ext_stop x86_run_arith(struct engine *engine, const struct x86_insn *insn, u64 rm);
enum pmu_ext_stop x86_run_shift(struct engine *engine, const struct x86_insn *insn, u64 rm);
enum pmu_ext_stop x86_run_bits(struct engine *engine, const struct x86_insn *insn, u64 rm);
enum pmu_ext_stop x86_run_string(struct engine *engine, const struct x86_insn *insn);
enum pmu_ext_stop x86_run_system(struct engine *engine, const struct x86_insn *insn);

/* Comes before x86_admit() for the kernel's code, and may change the operation. */
enum pmu_ext_stop x86_kernel_admit(struct x86_insn *insn);

/* Sets @which of the flags that are not arithmetic, with the kernel's privilege. */
void x86_kernel_set_flags(struct engine *engine, u64 which, u64 bits);

/* Must be asked before a branch to X86_USER_LIMIT or above. If it may go, it cannot fail. */
enum pmu_ext_stop x86_kernel_branch(struct engine *engine, enum engine_branch_class class,
				    u64 target, u64 next);

/**
 * x86_write_rm() - Write the r/m operand.
 * @engine: The engine.
 * @insn: The instruction.
 * @value: The operand's new value.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends; never that with X86_INSN_UPDATES.
 */
enum pmu_ext_stop x86_write_rm(struct engine *engine, const struct x86_insn *insn, u64 value);

/* Without REX, byte registers 4 to 7 are ah, ch, dh and bh. */
static inline bool x86_is_high_byte(const struct x86_insn *insn, unsigned int reg,
				    unsigned int size)
{
	return size == 1 && !(insn->flags & X86_INSN_REX) && (reg & ~3) == 4;
}

static inline u64 x86_gpr(const struct engine *engine, unsigned int reg, unsigned int size)
{
	return engine->gpr[reg % X86_NR_GPRS] & size_mask(size);
}

static inline void x86_set_gpr(struct engine *engine, unsigned int reg, unsigned int size,
			       u64 value)
{
	u64 mask = size_mask(size), *gpr = &engine->gpr[reg % X86_NR_GPRS];

	*gpr = (size < 4 ? *gpr & ~mask : 0) | (value & mask);
}

static inline void x86_set_high_byte(struct engine *engine, unsigned int reg, u8 value)
{
	engine->gpr[reg % 4] = (engine->gpr[reg % 4] & ~0xff00ULL) | value << 8;
}

/* A register that the encoding names, and which can therefore be a high byte. */
static inline u64 x86_operand(const struct engine *engine, const struct x86_insn *insn,
			      unsigned int reg, unsigned int size)
{
	if (x86_is_high_byte(insn, reg, size))
		return (u8)(engine->gpr[reg % 4] >> 8);
	return x86_gpr(engine, reg, size);
}

static inline void x86_set_operand(struct engine *engine, const struct x86_insn *insn,
				   unsigned int reg, u64 value)
{
	if (x86_is_high_byte(insn, reg, insn->size))
		x86_set_high_byte(engine, reg, value);
	else
		x86_set_gpr(engine, reg, insn->size, value);
}

static inline u64 x86_reg(const struct engine *engine, const struct x86_insn *insn)
{
	return x86_operand(engine, insn, insn->reg, insn->size);
}

/* Returns PMU_EXT_STOP_NONE, so that an instruction can end with it. */
static inline enum pmu_ext_stop x86_write_reg(struct engine *engine,
					      const struct x86_insn *insn, u64 value)
{
	x86_set_operand(engine, insn, insn->reg, value);
	return PMU_EXT_STOP_NONE;
}

/* The operand beside r/m: the immediate, or else reg. */
static inline u64 x86_reg_or_imm(const struct engine *engine, const struct x86_insn *insn)
{
	if (insn->flags & X86_INSN_IMM)
		return insn->imm & size_mask(insn->size);
	return x86_reg(engine, insn);
}

static inline unsigned int x86_address_size(const struct x86_insn *insn)
{
	return insn->flags & X86_INSN_ADDR32 ? 4 : 8;
}

static inline unsigned int x86_update_kind(const struct x86_insn *insn)
{
	bool locked = (insn->flags & X86_INSN_LOCK) || insn->op == X86_OP_XCHG;

	return MEMORY_UPDATE | (locked ? MEMORY_LOCKED : 0);
}

#endif /* PMU_EXT_X86_EXECUTE_H */
