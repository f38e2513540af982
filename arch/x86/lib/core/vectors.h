/* SPDX-License-Identifier: GPL-2.0 */
/* The vector registers and the x87 stack, as far as a window has used them. */
#ifndef PMU_EXT_X86_VECTORS_H
#define PMU_EXT_X86_VECTORS_H

#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/core/xsave.h"
#include "arch/x86/lib/float/softfloat80.h"

#define X86_NR_VECTORS	32
#define X86_NR_OPMASKS	8
#define X86_VECTOR_SIZE	64
#define VEC_WORDS	(X86_VECTOR_SIZE / 8)

#define X87_NR_REGS	8
#define X87_TOP_SHIFT	11
#define X87_TOP		0x3800U
#define X87_CONDITIONS	0x4700U

enum vec_x87_mode {
	VEC_X87_UNREAD,		/* as the thread has it */
	VEC_X87_EXACT,
	VEC_X87_LOST,		/* unknown for the rest of the window */
};

struct vec_x87 {
	struct sf80 reg[X87_NR_REGS];	/* by physical number */
	u16 fsw;
	u8 in_use;			/* a bit for each register */
	bool conditions_known;		/* most instructions leave some undefined */
};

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

#endif /* PMU_EXT_X86_VECTORS_H */
