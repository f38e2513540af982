/* SPDX-License-Identifier: GPL-2.0 */
/* How perf numbers and names registers. <asm/perf_regs.h> knows only this machine's. */
#ifndef PMU_USER_PERFDATA_REGS_H
#define PMU_USER_PERFDATA_REGS_H

#define REG_NAME_SIZE	24

/* The machine that a recording was made on. */
enum perf_arch {
	PERF_ARCH_X86_64,
	PERF_ARCH_I386,
	PERF_ARCH_ARM64,
	PERF_ARCH_ARM,
	PERF_ARCH_OTHER,
};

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

enum perf_arm64_reg {
	PERF_ARM64_REG_X0,		/* x1 to x29 follow */
	PERF_ARM64_REG_LR = 30,
	PERF_ARM64_REG_SP,
	PERF_ARM64_REG_PC,
	PERF_ARM64_REG_VG = 46,		/* SVE's vector length */
};

/* @name is as uname -m gives it. NULL, for a recording that does not say, means this machine. */
enum perf_arch perf_arch_named(const char *name);

/**
 * regs_name() - The name of a sampled register.
 * @arch: The recording machine, as for perf_arch_named().
 * @reg: Its bit in the mask.
 * @buf: Room for the name.
 *
 * Return: The name, in lower case; "regN" for an unknown machine or register.
 */
const char *regs_name(const char *arch, unsigned int reg, char buf[REG_NAME_SIZE]);

#endif /* PMU_USER_PERFDATA_REGS_H */
