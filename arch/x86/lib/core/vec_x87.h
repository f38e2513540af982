/* SPDX-License-Identifier: GPL-2.0 */
/* The x87 register stack, for as long as a window can follow it exactly. */
#ifndef PMU_EXT_X86_VEC_X87_H
#define PMU_EXT_X86_VEC_X87_H

#include "arch/x86/lib/decode/decode.h"
#include "arch/x86/lib/float/softfloat80.h"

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

/**
 * vec_x87_execute() - Run an x87 instruction on known values, if that is possible.
 * @engine: The engine.
 * @insn: An instruction that exists.
 * @thread: The thread's state, with every x87 exception masked and none pending.
 * @stop: Receives PMU_EXT_STOP_NONE, or why the window ends.
 *
 * Return: False if the caller must run it, on a stack that is unknown.
 */
bool vec_x87_execute(struct engine *engine, const struct x86_insn *insn,
		     const struct engine_vectors *thread, enum pmu_ext_stop *stop);

#endif /* PMU_EXT_X86_VEC_X87_H */
