// SPDX-License-Identifier: GPL-2.0
#include <asm/perf_regs.h>

#include "user/lib/arch.h"

const struct arch_machine arch_machine = {
	.name = "x86_64",
	.ip = PERF_REG_X86_IP,
	.sp = PERF_REG_X86_SP,
	.fp = PERF_REG_X86_BP,
};

u64 arch_trace_clock(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}
