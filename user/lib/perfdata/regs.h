/* SPDX-License-Identifier: GPL-2.0 */
/* How perf numbers and names registers. <asm/perf_regs.h> knows only this machine's. */
#ifndef PMU_USER_PERFDATA_REGS_H
#define PMU_USER_PERFDATA_REGS_H

#define REG_NAME_SIZE	24

enum perf_x86_reg {
	PERF_X86_REG_AX,
	PERF_X86_REG_BX,
	PERF_X86_REG_CX,
	PERF_X86_REG_DX,
	PERF_X86_REG_SI,
	PERF_X86_REG_DI,
	PERF_X86_REG_BP,
	PERF_X86_REG_SP,
	PERF_X86_REG_IP,
	PERF_X86_REG_FLAGS,
	PERF_X86_REG_CS,
	PERF_X86_REG_SS,
	PERF_X86_REG_R8 = 16,		/* r9 to r15 follow */
	PERF_X86_NR_REGS = 24,
	PERF_X86_REG_XMM0 = 32,		/* two bits for each */
};

/**
 * regs_name() - The name of a sampled register.
 * @arch: The recording machine, as uname -m; NULL means x86.
 * @reg: Its bit in the mask.
 * @buf: Room for the name.
 *
 * Return: The name, in lower case; "regN" for an unknown machine or register.
 */
const char *regs_name(const char *arch, unsigned int reg, char buf[REG_NAME_SIZE]);

#endif /* PMU_USER_PERFDATA_REGS_H */
