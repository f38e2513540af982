/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the neutral types of the engine hold on arm64. In struct engine_regs, gpr[] has X0
 * to X30 and then SP, flags is PSTATE, and base[0] is TPIDR_EL0.
 */
#ifndef PMU_EXT_ARM64_H
#define PMU_EXT_ARM64_H

#include "kmod/lib/engine.h"

#define ARM64_FP		29
#define ARM64_LR		30
#define ARM64_SP		31
#define ARM64_NR_VECTORS	32
#define ARM64_NR_PREDICATES	16
#define ARM64_NEON_SIZE		16

/* Pointers into the host's copy of the registers, which stay valid for the window. */
struct engine_vectors {
	const u8 *z;		/* ARM64_NR_VECTORS of @size bytes */
	const u8 *p;		/* ARM64_NR_PREDICATES of @size bits; NULL unless SVE is live */
	u32 size;		/* SVE's vector length, or else ARM64_NEON_SIZE */
	u32 fpcr;
	/* If SVE is not live, the vector length that it would get; Linux then zeroes the rest. */
	u32 idle_size;
};

#endif /* PMU_EXT_ARM64_H */
