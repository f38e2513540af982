/* SPDX-License-Identifier: GPL-2.0 */
/* What holds on the machine that a recording came from, whichever machine reads it. */
#ifndef PMU_USER_ISA_MACHINE_H
#define PMU_USER_ISA_MACHINE_H

#include "user/lib/perfdata/record.h"
#include "user/lib/perfdata/regs.h"

struct machine {
	enum perf_arch arch;
	bool narrow;			/* no bit of an address tells the kernel's from a user's */
	unsigned int alignment;		/* of instructions */
	unsigned int ip_reg;
	/* Masks of what can be sampled. An engine gives only the first kind. */
	u64 general_regs, other_regs;
	/* Why no thread can have these registers, or none at that level; else NULL. */
	const char *(*regs_fault)(const struct perf_regs *regs);
	const char *(*level_fault)(const struct perf_regs *regs, bool user);
};

/* Both give NULL for a machine whose code cannot be judged. @elf_machine is an EM_* value. */
const struct machine *machine_of(enum perf_arch arch);
const struct machine *machine_for_elf(unsigned int elf_machine);

/* As what @machine runs a file's code; PERF_ARCH_OTHER if as nothing that can be judged. */
enum perf_arch machine_runs(const struct machine *machine, unsigned int elf_machine);

#endif /* PMU_USER_ISA_MACHINE_H */
