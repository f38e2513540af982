// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/lib/core/machine.h"

/* A frame record is the caller's frame pointer, then a return address that may be signed. */
static bool read_record(struct engine *engine, u64 *frame, u64 *ip)
{
	u64 addr = a64_untagged(*frame), record[2];
	enum pmu_ext_stop stop;

	if (addr % 8)
		return false;
	stop = memory_load_known(&engine->memory, addr, record, sizeof(record),
				 MEMORY_LOAD | MEMORY_QUIET);
	/* Nothing is unknown but the signatures that the window made. */
	if (stop && stop != PMU_EXT_STOP_UNKNOWN_VALUE)
		return false;
	*frame = record[0];
	*ip = record[1] & ~engine->cpu.pac_mask;
	return true;
}

unsigned int engine_unwind(struct engine *engine, const struct engine_regs *regs, u64 *ips,
			   unsigned int max)
{
	u64 frame = regs->gpr[ARM64_FP], ip = regs->ip;
	unsigned int count = 0;

	while (count < max) {
		ips[count++] = ip;
		if (!read_record(engine, &frame, &ip))
			break;
	}
	return count;
}
