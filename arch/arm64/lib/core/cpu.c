// SPDX-License-Identifier: GPL-2.0
/* In a process, Linux answers reads of the ID registers with what all its CPUs have. */
#include "arch/arm64/lib/core/cpu.h"

static unsigned int id_field(u64 id, unsigned int low)
{
	return id >> low & 15;
}

/* xpaclri is a no-op on a CPU that does not sign pointers. */
static u64 pac_mask(void)
{
	u64 pointer = GENMASK_ULL(54, 0);

	asm("mov x30, %0; hint #7; eor %0, %0, x30" : "+r" (pointer) : : "x30");
	return pointer;
}

void a64_cpu_detect(struct a64_cpu *cpu)
{
	u64 isar0, isar1, pfr0, dczid;

	asm("mrs %0, id_aa64isar0_el1" : "=r" (isar0));
	asm("mrs %0, id_aa64isar1_el1" : "=r" (isar1));
	asm("mrs %0, id_aa64pfr0_el1" : "=r" (pfr0));
	asm("mrs %0, dczid_el0" : "=r" (dczid));
	cpu->dczid = dczid;
	cpu->pac_mask = pac_mask();
	cpu->features = BIT(A64_BASE) | BIT(A64_SIMD) |
			(id_field(isar0, 16) >= 1) << A64_CRC32 |
			(id_field(isar0, 20) >= 2) << A64_LSE |
			(id_field(isar1, 20) >= 1) << A64_RCPC |
			(id_field(isar1, 20) >= 2) << A64_RCPC2 |
			(id_field(pfr0, 32) >= 1) << A64_SVE |
			(cpu->pac_mask != 0) << A64_PAUTH;
}
