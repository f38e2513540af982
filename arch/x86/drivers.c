// SPDX-License-Identifier: GPL-2.0
/* Which drivers x86-64 has, and what the neutral ones need of it. */
#include <linux/vmalloc.h>
#include <asm/tsc.h>

#include "arch/x86/lib/formats/ibs_regs.h"
#include "arch/x86/lib/formats/ibs_timing.h"
#include "arch/x86/pt_pmu.h"

struct ext_driver *const ext_drivers[] = { &ext_lbr_driver, &ext_ibs_driver, &ext_pt_driver, NULL };

unsigned int arch_cycles_khz(void)
{
	return tsc_khz;
}

bool arch_is_emulated(void)
{
	u32 leaf = 0x40000000, name[3];

	/* The header that declares cpuid() differs from kernel to kernel. */
	asm("cpuid" : "+a"(leaf), "=b"(name[0]), "=c"(name[1]), "=d"(name[2]));
	return !memcmp(name, "TCGTCGTCGTCG", sizeof(name));
}

bool arch_is_core_pmu(const struct pmu *pmu)
{
	return pmu->type == PERF_TYPE_RAW;
}

static int calibrate(struct latency_classes *classes)
{
	void *memory = vmalloc(ibs_calibration_size());

	if (!memory)
		return -ENOMEM;
	migrate_disable();
	ibs_calibrate(memory, classes);
	migrate_enable();
	vfree(memory);
	return 0;
}

static size_t raw_op(void *raw, const struct ibs_op *op, const struct ibs_request *request)
{
	struct pmu_ext_ibs_regs regs;

	BUILD_BUG_ON(sizeof(struct pmu_ext_ibs_raw) > ARCH_RAW_OP_SIZE);
	ibs_regs_encode(&regs, op, request);
	*(struct pmu_ext_ibs_raw *)raw = (struct pmu_ext_ibs_raw){ PMU_EXT_IBS_CAPS, regs };
	return sizeof(struct pmu_ext_ibs_raw);
}

const struct arch_ibs arch_ibs = {
	.calibrate = calibrate,
	.time_load = ibs_time_load,
	.raw_op = raw_op,
};
