// SPDX-License-Identifier: GPL-2.0
/* perf numbers the registers as the instruction set does, and then the PC. */
#include <asm/perf_regs.h>

#include "arch/arm64/lib/arm64.h"

const u64 engine_perf_regs = GENMASK_ULL(PERF_REG_ARM64_PC, 0);

u64 engine_perf_reg(const struct engine_regs *regs, unsigned int reg)
{
	if (reg <= PERF_REG_ARM64_SP)
		return regs->gpr[reg];
	return reg == PERF_REG_ARM64_PC ? regs->ip : 0;
}
