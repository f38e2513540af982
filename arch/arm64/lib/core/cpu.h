/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's CPU has. An instruction that it lacks would be the thread's SIGILL. */
#ifndef PMU_EXT_ARM64_CPU_H
#define PMU_EXT_ARM64_CPU_H

#include "arch/arm64/lib/decode/decode.h"

struct a64_cpu {
	u32 features;		/* BIT(enum a64_feature) */
	u32 dczid;
	u64 pac_mask;		/* the bits of a user's code pointer that hold its signature */
};

void a64_cpu_detect(struct a64_cpu *cpu);

#endif /* PMU_EXT_ARM64_CPU_H */
