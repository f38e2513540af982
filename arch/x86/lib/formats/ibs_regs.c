// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/formats/ibs_regs.h"

/* A level that is unknown is a miss of L1 and L2 with no source. */
static void describe_level(const struct ibs_operand *operand, struct pmu_ext_ibs_regs *ibs)
{
	const struct ibs_touch *touch = &operand->touch;
	bool hitm = touch->hitm && operand->access.load;

	if (touch->level == MEM_LEVEL_L1)
		return;
	ibs->data3 |= PMU_EXT_IBS_DATA3_DC_MISS;
	if (touch->level != MEM_LEVEL_L2)
		ibs->data3 |= PMU_EXT_IBS_DATA3_L2_MISS;
	if (!operand->access.load)
		return;

	ibs->data3 |= PMU_EXT_IBS_FIELD(touch->latency, PMU_EXT_IBS_DATA3_LATENCY);
	if (hitm)
		ibs->data2 = PMU_EXT_IBS_SOURCE_L3;
	else if (touch->level == MEM_LEVEL_L3)
		ibs->data2 = PMU_EXT_IBS_SOURCE_L3 | PMU_EXT_IBS_DATA2_OWNED;
	else if (touch->level == MEM_LEVEL_RAM)
		ibs->data2 = PMU_EXT_IBS_SOURCE_DRAM;
}

static void describe_access(const struct engine_access *access, struct pmu_ext_ibs_regs *ibs)
{
	ibs->lin_addr = access->addr;
	ibs->data3 |= PMU_EXT_IBS_DATA3_LIN_VALID |
		      (access->load ? PMU_EXT_IBS_DATA3_LOAD : 0) |
		      (access->store ? PMU_EXT_IBS_DATA3_STORE : 0) |
		      (access->locked ? PMU_EXT_IBS_DATA3_LOCKED : 0);
	if (access->addr % IBS_LINE_SIZE + access->width > IBS_LINE_SIZE)
		ibs->data3 |= PMU_EXT_IBS_DATA3_MISALIGNED;
	if (access->width && !(access->width & (access->width - 1)))
		ibs->data3 |= PMU_EXT_IBS_FIELD(__builtin_ctz(access->width) + 1,
						PMU_EXT_IBS_DATA3_WIDTH);
}

static void describe_branch(const struct engine_branch *branch, struct pmu_ext_ibs_regs *ibs)
{
	ibs->data |= PMU_EXT_IBS_DATA_BRANCH |
		     (branch->taken ? PMU_EXT_IBS_DATA_TAKEN : 0) |
		     (branch->class == BRANCH_RET ? PMU_EXT_IBS_DATA_RETURN : 0);
	ibs->br_target = branch->to;
}

void ibs_regs_encode(struct pmu_ext_ibs_regs *ibs, const struct ibs_op *op,
		     const struct ibs_request *request)
{
	const struct engine_access *access = &op->operand.access;

	*ibs = (struct pmu_ext_ibs_regs){ .ctl = PMU_EXT_IBS_CTL_ENABLE | PMU_EXT_IBS_CTL_VALID };
	/* Hardware's way of saying that the sample is at the interrupt, and not exact. */
	if (!op->selected) {
		ibs->data = PMU_EXT_IBS_DATA_RIP_INVALID;
		return;
	}

	ibs->rip = op->regs.ip;
	if (request->filter.l3_miss_only && ibs_request_is_timed(request))
		ibs->ctl |= PMU_EXT_IBS_CTL_L3_MISS_ONLY;
	if (op->branch.class != BRANCH_NONE)
		describe_branch(&op->branch, ibs);
	if (!access->load && !access->store)
		return;

	describe_access(access, ibs);
	describe_level(&op->operand, ibs);
	if (request->report_physical) {
		ibs->phys_addr = op->phys_addr;
		ibs->data3 |= PMU_EXT_IBS_DATA3_PHYS_VALID;
	}
}
