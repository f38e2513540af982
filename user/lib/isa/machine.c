// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "user/lib/isa/machine.h"

#define X86_FLAGS_ALWAYS_SET	BIT_ULL(1)
/* Bits 3 and 5 are reserved too, but the kernel keeps notes of its own in them. */
#define X86_FLAGS_ALWAYS_CLEAR	(BIT_ULL(15) | GENMASK_ULL(63, 22))
#define X86_USER_RING		3
#define X86_XMM_REGS		GENMASK_ULL(63, PERF_X86_REG_XMM0)

static const char *x86_regs_fault(const struct perf_regs *regs)
{
	u64 flags;

	if (perf_regs_get(regs, PERF_X86_REG_FLAGS, &flags) &&
	    (flags & (X86_FLAGS_ALWAYS_SET | X86_FLAGS_ALWAYS_CLEAR)) != X86_FLAGS_ALWAYS_SET)
		return "the reserved bits of the flags are wrong";
	return NULL;
}

static const char *x86_level_fault(const struct perf_regs *regs, bool user)
{
	u64 cs;

	if (perf_regs_get(regs, PERF_X86_REG_CS, &cs) &&
	    ((cs & X86_USER_RING) == X86_USER_RING) != user)
		return "cs is of another privilege level";
	return NULL;
}

static const char *arm64_regs_fault(const struct perf_regs *regs)
{
	u64 pc;

	/* A 32-bit task may run Thumb code. */
	if (regs->abi == PERF_SAMPLE_REGS_ABI_64 && perf_regs_get(regs, PERF_ARM64_REG_PC, &pc) &&
	    pc % 4)
		return "pc is misaligned";
	return NULL;
}

static const char *arm64_level_fault(const struct perf_regs *regs, bool user)
{
	u64 pc;

	/* Firmware that the kernel calls runs at low addresses, so only this way round. */
	if (user && perf_regs_get(regs, PERF_ARM64_REG_PC, &pc) && (s64)pc < 0)
		return "pc is of another privilege level";
	return NULL;
}

static const struct machine machines[] = {
	{
		.arch = PERF_ARCH_X86_64,
		.alignment = 1,
		.ip_reg = PERF_X86_REG_IP,
		.general_regs = 0xff0fff,
		.other_regs = X86_XMM_REGS,
		.regs_fault = x86_regs_fault,
		.level_fault = x86_level_fault,
	}, {
		.arch = PERF_ARCH_I386,
		.narrow = true,
		.alignment = 1,
		.ip_reg = PERF_X86_REG_IP,
		.general_regs = 0xffff,
		.other_regs = X86_XMM_REGS,
		.regs_fault = x86_regs_fault,
		.level_fault = x86_level_fault,
	}, {
		.arch = PERF_ARCH_ARM64,
		.alignment = 4,
		.ip_reg = PERF_ARM64_REG_PC,
		/* The kernel fills in the vector length itself, for any PMU that lets it. */
		.general_regs = GENMASK_ULL(PERF_ARM64_REG_PC, 0) | BIT_ULL(PERF_ARM64_REG_VG),
		.regs_fault = arm64_regs_fault,
		.level_fault = arm64_level_fault,
	},
};

const struct machine *machine_of(enum perf_arch arch)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].arch == arch)
			return &machines[i];
	return NULL;
}

const struct machine *machine_for_elf(unsigned int elf_machine)
{
	if (elf_machine == EM_X86_64 || elf_machine == EM_386)
		return machine_of(PERF_ARCH_X86_64);
	return elf_machine == EM_AARCH64 ? machine_of(PERF_ARCH_ARM64) : NULL;
}

enum perf_arch machine_runs(const struct machine *machine, unsigned int elf_machine)
{
	if (elf_machine == EM_NONE)
		return machine->arch;
	if (machine->arch == PERF_ARCH_ARM64)
		return elf_machine == EM_AARCH64 ? machine->arch : PERF_ARCH_OTHER;
	if (elf_machine == EM_386)
		return PERF_ARCH_I386;
	return elf_machine == EM_X86_64 ? machine->arch : PERF_ARCH_OTHER;
}
