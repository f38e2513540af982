/* SPDX-License-Identifier: GPL-2.0 */
/* The vector unit of the engine: SSE, AVX, AVX-512, the XSAVE family and the x87 stack. */
#ifndef PMU_EXT_X86_VEC_H
#define PMU_EXT_X86_VEC_H

#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/decode/decode.h"
#include "selftests/lib/inspect.h"
#include "arch/x86/lib/core/vec_x87.h"
#include "arch/x86/lib/core/xsave.h"

#define VEC_WORDS	(X86_VECTOR_SIZE / 8)

struct vec_value {
	u64 unknown;		/* a bit for each byte */
	u64 word[VEC_WORDS];
};

/*
 * Registers are copied from the thread one at a time, and only as far as they
 * are read. This says how far that has gone; a window starts with all zeros.
 */
struct vec_held {
	/* A bit for each 16-byte lane that x86_vec.reg holds, from the lowest up. */
	union {
		u8 lanes[X86_NR_VECTORS];
		u64 lanes_of_eight[X86_NR_VECTORS / 8];
	};
	u32 upper_zero;		/* in these, upper lanes that are not held are zero */
	u32 effort;		/* spent on slow operations; see vec_afford() */
	u8 opmasks;
	bool mxcsr;
	u8 x87;			/* enum vec_x87_mode */
};

struct x86_vec {
	struct vec_held held;
	u8 opmask_unknown;	/* a bit for each register */
	u32 mxcsr;
	u32 mxcsr_unknown;	/* exception flags only */
	struct vec_value operand;	/* from memory, or from another kind of register */
	struct vec_value result;
	struct vec_value reg[X86_NR_VECTORS];
	u64 opmask[X86_NR_OPMASKS];
	struct vec_x87 x87;
	struct x86_xsave_layout layout;
};

/**
 * x86_vec_init() - Prepare the unit, once.
 * @vec: The unit, all zeros.
 * @cpu: This machine's CPU.
 */
static inline void x86_vec_init(struct x86_vec *vec, const struct x86_cpu *cpu)
{
	if (x86_cpu_has(cpu, X86_ISA_XSAVE))
		x86_xsave_probe(&vec->layout);
}

/**
 * x86_vec_reset() - Forget the last window.
 * @vec: The unit.
 */
static inline void x86_vec_reset(struct x86_vec *vec)
{
	vec->held = (struct vec_held){};
}

/**
 * x86_vec_decode() - Check a vector instruction, and plan how to run it.
 * @cpu: The CPU, whose extensions decide what exists.
 * @insn: From x86_decode(). Its vec field receives the plan, and its registers,
 *        immediate and displacement are rewritten to suit, so call this once.
 *
 * Return: PMU_EXT_STOP_NONE, or why the instruction ends a window.
 */
enum pmu_ext_stop x86_vec_decode(const struct x86_cpu *cpu, struct x86_insn *insn);

/**
 * x86_vec_execute() - Run an instruction that x86_vec_decode() accepted.
 * @engine: The engine.
 * @insn: The instruction.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_vec_execute(struct engine *engine, const struct x86_insn *insn);

#endif /* PMU_EXT_X86_VEC_H */
