// SPDX-License-Identifier: GPL-2.0
#include <asm/perf_regs.h>

#include "user/lib/arch.h"

const struct arch_machine arch_machine = {
	.name = "x86_64",
	/* The kernel does not sample the data segment registers. */
	.general_regs = GENMASK_ULL(PERF_REG_X86_SS, 0) |
			GENMASK_ULL(PERF_REG_X86_R15, PERF_REG_X86_R8),
	.ip = PERF_REG_X86_IP,
	.sp = PERF_REG_X86_SP,
	.fp = PERF_REG_X86_BP,
};

u64 arch_trace_clock(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}
