// SPDX-License-Identifier: GPL-2.0
/* In place of core/cpu.c, so that the A64 engine runs on any machine: a CPU that has all. */
#include "arch/arm64/lib/core/cpu.h"

void a64_cpu_detect(struct a64_cpu *cpu)
{
	*cpu = (struct a64_cpu){ .features = U32_MAX, .dczid = 4, .pac_mask = GENMASK_ULL(54, 47) };
}
