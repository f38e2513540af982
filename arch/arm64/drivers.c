// SPDX-License-Identifier: GPL-2.0
/* Which drivers arm64 has, and what the neutral ones need of it. */
#include <asm/cputype.h>

#include "kmod/pmu.h"

struct ext_driver *const ext_drivers[] = { &ext_lbr_driver, &ext_ibs_driver, NULL };

/*
 * The rate that Armv8.6 fixes for the generic timer. An older one may run at 25 MHz, where
 * a period that was chosen for cycles would be a hundred times too long.
 */
unsigned int arch_cycles_khz(void)
{
	return USEC_PER_SEC;
}

/* QEMU's "max" CPU. Its implementer is reserved for software, but Apple's guests have it too. */
bool arch_is_emulated(void)
{
	return !read_cpuid_implementor() && read_cpuid_part_number() == 'Q';
}

/* Its type is dynamic, but no other PMU of arm64 counts for tasks in hardware. */
bool arch_is_core_pmu(const struct pmu *pmu)
{
	return pmu->task_ctx_nr == perf_hw_context;
}

/* The generic timer may be too slow to time a load. */
const struct arch_ibs arch_ibs = {};
