/* SPDX-License-Identifier: GPL-2.0 */
/* Runs code on the real CPU, from a given state up to its first exception. */
#ifndef SELFTESTS_UNIT_GEN_NATIVE_H
#define SELFTESTS_UNIT_GEN_NATIVE_H

#include "selftests/lib/inspect.h"
#include "arch/x86/lib/core/xsave.h"

struct gen_state {
	struct engine_regs regs;
	u8 vector[X86_NR_VECTORS][X86_VECTOR_SIZE];
	u64 opmask[X86_NR_OPMASKS];
	u32 mxcsr;
	u16 fcw;
	u16 fsw;
	u8 x87_in_use;
	u8 x87[8][16];		/* from the top of the stack */
};

struct gen_image {
	u8 bytes[X86_XSAVE_VECTOR_SIZE];
} __aligned(64);

/* Takes over the signals of exceptions. False on a CPU without XSAVE. */
bool gen_native_init(void);

/*
 * Lay @state out for XRSTOR. The components in @initial, and those that the CPU
 * lacks, are put in their initial state, in @state too.
 */
void gen_native_pack(struct gen_state *state, u64 initial, struct gen_image *image);

/* Returns the signal, with the state at it. For int3, that is SIGTRAP and int3's own address. */
int gen_native_run(const struct engine_regs *regs, const struct gen_image *image,
		   struct gen_state *after);

/* The two halves of gen_native_run(), in assembly. The signal handler returns to the second. */
void gen_enter(const u64 *gprs, u64 flags, const struct gen_image *image);
void gen_leave(void);

#endif /* SELFTESTS_UNIT_GEN_NATIVE_H */
