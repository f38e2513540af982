// SPDX-License-Identifier: GPL-2.0
#include <asm/perf_regs.h>
#include <stdio.h>

#include "user/lib/arch.h"
#include "user/lib/util/read_line.h"

const struct arch_machine arch_machine = {
	.name = "aarch64",
	.ip = PERF_REG_ARM64_PC,
	.sp = PERF_REG_ARM64_SP,
	.fp = PERF_REG_ARM64_X29,
	.reg_names = "x0-x29, lr, sp or pc",
	.link_regs = BIT_ULL(PERF_REG_ARM64_LR),
	.forgets_calls = true,
};

void arch_cpu_read(struct arch_cpu *cpu)
{
	*cpu = (struct arch_cpu){};
	/* The kernel gives no name. */
	if (read_line(cpu->id, sizeof(cpu->id),
		      "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"))
		snprintf(cpu->name, sizeof(cpu->name), "arm64, MIDR %s", cpu->id);
}

u64 arch_trace_clock(void)
{
	u64 count;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r" (count));
	return count;
}
