// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/source.h"
#include "kmod/lib/perf_abi.h"

#define HIT(level, number) \
	(PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, number))
#define NO_LEVEL	(PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))

static u64 level_and_snoop(const struct ibs_operand *operand)
{
	const u64 no_snoop = PERF_MEM_S(SNOOP, NA);
	const struct ibs_touch *touch = &operand->touch;

	if (touch->level == MEM_LEVEL_L1)
		return HIT(L1, L1) | no_snoop;
	if (touch->level == MEM_LEVEL_L2)
		return HIT(L2, L2) | no_snoop;
	/* Beyond the core's own caches, only loads have a source. */
	if (!operand->access.load)
		return NO_LEVEL | no_snoop;
	if (touch->hitm)
		return HIT(L3, L3) | data_hitm_snoop;
	if (touch->level == MEM_LEVEL_L3)
		return HIT(L3, L3) | no_snoop;
	return (touch->level == MEM_LEVEL_RAM ? HIT(LOC_RAM, RAM) : NO_LEVEL) | no_snoop;
}

void data_access_describe(struct data_access *data, const struct ibs_op *op)
{
	const struct ibs_operand *operand = &op->operand;
	const struct engine_access *access = &operand->access;

	*data = (struct data_access){ .data_src = PERF_MEM_S(TLB, NA) };
	if (!access->load && !access->store) {
		data->data_src |= PERF_MEM_S(OP, NA) | NO_LEVEL | PERF_MEM_S(SNOOP, NA) |
				  PERF_MEM_S(LOCK, NA);
		return;
	}
	data->addr = access->addr;
	data->phys_addr = op->phys_addr;
	data->data_src |= level_and_snoop(operand) |
			  (access->load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
			  (access->locked ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
	if (access->load && operand->touch.level != MEM_LEVEL_L1)
		data->weight = operand->touch.latency;
}
