/* SPDX-License-Identifier: GPL-2.0 */
/* What the neutral types of the engine hold on x86-64. */
#ifndef PMU_EXT_X86_H
#define PMU_EXT_X86_H

#include "kmod/lib/engine.h"

#define X86_MAX_INSN_LEN	15

/* The value of engine_regs.mode. */
#define X86_MODE(cs, ss)	((u64)(u16)(ss) << 16 | (u16)(cs))

/* Indices of engine_regs.base. */
enum x86_base { X86_FS, X86_GS };

/* In the order of the instruction encoding, which is not perf's. */
enum x86_gpr {
	X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	X86_NR_GPRS
};

/*
 * The thread's vector registers, as pointers into the host's XSAVE image that
 * stay valid for the window. NULL stands for a component that is all zeros.
 */
struct engine_vectors {
	const u8 *xmm;		/* 16 x 16 bytes */
	const u8 *ymm_high;	/* 16 x 16 */
	const u8 *opmask;	/* 8 x 8 */
	const u8 *zmm_high;	/* 16 x 32 */
	const u8 *zmm_16_31;	/* 16 x 64 */
	const u8 *x87;		/* 8 x 16, from the top of the stack */
	u32 mxcsr;
	u16 fcw;		/* x87 control word; 0x37f in the initial state */
	u16 fsw;		/* x87 status word */
	u8 x87_in_use;		/* the abridged tag word */
};

#endif /* PMU_EXT_X86_H */
