// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/lib/core/machine.h"

/* A frame record is the caller's frame pointer, then a return address that may be signed. */
static bool read_record(struct engine *engine, u64 *frame, u64 *ip)
{
	u64 addr = a64_untagged(*frame), low = 0, top = 0;

	if (addr % 8 || !engine_read(engine, addr, frame, 8))
		return false;
	/* A signature that the window made is unknown, and lies where the address has zeros. */
	if (!engine_read(engine, addr + 8, &low, 8) &&
	    !(engine_read(engine, addr + 8, &low, 6) && engine_read(engine, addr + 15, &top, 1)))
		return false;
	*ip = (low | top << 56) & ~engine->cpu.pac_mask;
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
