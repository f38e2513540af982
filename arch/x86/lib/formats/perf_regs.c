// SPDX-License-Identifier: GPL-2.0
/* The engine's registers, in perf's numbering. */
#include <asm/perf_regs.h>

#include "arch/x86/lib/x86.h"

/* The kernel does not sample the data segment registers either. */
const u64 engine_perf_regs = GENMASK_ULL(PERF_REG_X86_SS, 0) |
			     GENMASK_ULL(PERF_REG_X86_R15, PERF_REG_X86_R8);

u64 engine_perf_reg(const struct engine_regs *regs, unsigned int reg)
{
	static const u8 legacy[] = {
		[PERF_REG_X86_AX] = X86_RAX, [PERF_REG_X86_BX] = X86_RBX,
		[PERF_REG_X86_CX] = X86_RCX, [PERF_REG_X86_DX] = X86_RDX,
		[PERF_REG_X86_SI] = X86_RSI, [PERF_REG_X86_DI] = X86_RDI,
		[PERF_REG_X86_BP] = X86_RBP, [PERF_REG_X86_SP] = X86_RSP,
	};

	switch (reg) {
	case PERF_REG_X86_AX ... PERF_REG_X86_SP:
		return regs->gpr[legacy[reg]];
	case PERF_REG_X86_R8 ... PERF_REG_X86_R15:
		return regs->gpr[X86_R8 + reg - PERF_REG_X86_R8];
	case PERF_REG_X86_IP:
		return regs->ip;
	case PERF_REG_X86_FLAGS:
		return regs->flags;
	case PERF_REG_X86_CS:
		return (u16)regs->mode;
	case PERF_REG_X86_SS:
		return regs->mode >> 16;
	default:
		return 0;
	}
}
